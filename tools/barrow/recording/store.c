#include "recording/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNFINISHED "unfinished"

/* A history is cut into files, and the store is trimmed, at each such part of the bound. */
enum { PARTS = 32, BLOCK = 4096 };

static uint64_t on_disk(uint64_t size) { return (size + BLOCK - 1) / BLOCK * BLOCK; }

static int by_age(const void *left, const void *right) {
    const struct recording_file *a = left, *b = right;
    return DESCENDING(b->changed_at, a->changed_at) ?: DESCENDING(b->number, a->number);
}

/* Gives the room that it has made. A process's folder goes with its last file. */
static uint64_t delete_file(const struct store *store, const struct recording_file *file) {
    char path[2 * RECORDING_NAME_SIZE];
    snprintf(path, sizeof path, "%s/%s", file->folder, file->name);
    unlinkat(store->folder, path, 0);
    return on_disk(file->size) + (unlinkat(store->folder, file->folder, AT_REMOVEDIR) ? 0 : BLOCK);
}

/* The oldest go first: histories while they fill more than half, then looks that found nothing
 * wrong, then the other looks. The newest file of each kind stays, however large it is. */
static void trim(struct store *store) {
    struct recording_file *files;
    size_t count = recording_list(store->folder, &files), newest[FILE_KINDS] = {0};
    uint64_t total = 0, histories = 0, room = store->bound - 2 * store->bound / PARTS;
    for (size_t i = 0; i < count; i++)
        total += i == 0 || strcmp(files[i].folder, files[i - 1].folder) ? BLOCK : 0;
    sort(files, count, sizeof *files, by_age);
    for (size_t i = 0; i < count; i++) {
        total += on_disk(files[i].size);
        histories += files[i].kind == FILE_HISTORY ? on_disk(files[i].size) : 0;
        newest[files[i].kind] = i;
    }
    for (enum file_kind kind = 0; kind < FILE_KINDS; kind++)
        for (size_t i = 0; i < newest[kind] && total > room; i++) {
            if (files[i].kind != kind || (kind == FILE_HISTORY && histories <= room / 2)) continue;
            total -= delete_file(store, &files[i]);
            histories -= kind == FILE_HISTORY ? on_disk(files[i].size) : 0;
        }
    free(files);
    store->written_since_trim = 0;
}

/* Stacks and the names of peers are not for everyone's eyes. */
void store_open(struct store *store, const char *path, uint64_t bound) {
    *store = (struct store){.path = path, .bound = bound, .written_since_trim = bound};
    char *parent = formatted("%s", path);
    for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
        *slash = '\0';
        mkdir(parent, 0777);
        *slash = '/';
    }
    if ((mkdir(path, 0700) != 0 && errno != EEXIST) ||
        (store->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        access(path, W_OK | X_OK) != 0)
        fail("cannot record in %s: %s; choose another folder", path, strerror(errno));
    /* The child of a recorder that has just been killed may hold the lock for a moment longer. */
    for (int64_t end = monotonic_now() + SECOND;
         flock(store->folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
        if (monotonic_now() > end)
            fail("another barrow watch records in %s; stop it, or choose another folder", path);
        sleep_until(monotonic_now() + 20 * MILLISECOND);
    }
}

void shelf_open(struct shelf *shelf, const struct store *store, int pid, uint64_t start_tick) {
    *shelf = (struct shelf){0};
    snprintf(shelf->name, sizeof shelf->name, "%d-%" PRIu64, pid, start_tick);
    int folder = openat(store->folder, shelf->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    struct recording_file *files;
    size_t count = recording_list(folder, &files);
    if (count) shelf->last_number = files[count - 1].number;
    free(files);
    close(folder);
}

static int enter_shelf(const struct store *store, const struct shelf *shelf) {
    if (mkdirat(store->folder, shelf->name, 0700) != 0 && errno != EEXIST) return -1;
    return openat(store->folder, shelf->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* These give 0 or the errno, and add what they wrote to `*size`. */
static int write_line(int file, json_object *object, uint64_t *size) {
    char *line =
        formatted("%s\n", json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
    size_t length = strlen(line), done = 0;
    for (ssize_t part; done < length && (part = write(file, line + done, length - done)) > 0;)
        done += (size_t)part;
    int error = done < length ? errno ?: EIO : 0;
    free(line);
    *size += done;
    return error;
}

static int write_whole(int folder, const char *name, json_object *object, bool to_sync,
                       uint64_t *size) {
    unlinkat(folder, UNFINISHED, 0);
    int file = openat(folder, UNFINISHED, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return errno;
    int error = write_line(file, object, size);
    if (!error && to_sync && fsync(file) != 0) error = errno;
    if (close(file) != 0 && !error) error = errno;
    if (!error && renameat(folder, UNFINISHED, folder, name) != 0) error = errno;
    if (error) unlinkat(folder, UNFINISHED, 0);
    if (!error && to_sync) fsync(folder);
    return error;
}

static int append(int folder, struct shelf *shelf, json_object *line, uint64_t *size) {
    char name[RECORDING_NAME_SIZE];
    uint64_t added = 0;
    recording_file_name(name, FILE_HISTORY, shelf->history_number);
    int file = openat(folder, name, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0) return errno;
    int error = write_line(file, line, &added);
    if (error && ftruncate(file, (off_t)shelf->history_size) != 0) shelf->history_number = 0;
    if (!error) shelf->history_size += added;
    *size += added;
    close(file);
    return error;
}

static int begin_history(int folder, struct shelf *shelf, json_object *heading) {
    char name[RECORDING_NAME_SIZE];
    shelf->history_number = shelf->history_size = 0;
    recording_file_name(name, FILE_HISTORY, shelf->last_number + 1);
    int error = write_whole(folder, name, heading, false, &shelf->history_size);
    if (!error) shelf->history_number = ++shelf->last_number;
    return error;
}

static void note_failure(struct store *store, int error) {
    if (!store->is_failing)
        say("cannot write in %s: %s; what was saved is kept, and watch goes on trying", store->path,
            strerror(error));
    store->is_failing = true;
}

/* A line may still fit in a block that its file has already, which proves nothing. */
static void note_success(struct store *store, uint64_t size, bool is_new_file) {
    if (store->is_failing && is_new_file) say("writing in %s works again", store->path);
    store->is_failing &= !is_new_file;
    store->written_since_trim += is_new_file ? on_disk(size) : size;
    if (!store->is_failing && store->written_since_trim >= store->bound / PARTS) trim(store);
}

void store_add_line(struct store *store, struct shelf *shelf, json_object *heading,
                    json_object *line) {
    uint64_t size = 0, longest = on_disk(store->bound / PARTS) - BLOCK / 4;
    int folder = enter_shelf(store, shelf), error = folder < 0 ? errno : ENOENT;
    if (folder >= 0 && shelf->history_number && shelf->history_size < longest)
        error = append(folder, shelf, line, &size);
    /* The file is full, or has been trimmed away, or the disk is full and this fails too. */
    bool is_new_file = error && folder >= 0;
    if (is_new_file)
        error = begin_history(folder, shelf, heading) ?: append(folder, shelf, line, &size);
    if (folder >= 0) close(folder);
    if (error)
        note_failure(store, error);
    else
        note_success(store, size, is_new_file);
}

bool store_save(struct store *store, struct shelf *shelf, enum file_kind kind, json_object *look,
                char name[RECORDING_NAME_SIZE]) {
    uint64_t size = 0;
    recording_file_name(name, kind, shelf->last_number + 1);
    int folder = enter_shelf(store, shelf);
    int error = folder < 0 ? errno : write_whole(folder, name, look, true, &size);
    if (folder >= 0) close(folder);
    shelf->last_number += !error;
    if (error)
        note_failure(store, error);
    else
        note_success(store, size, true);
    return !error;
}
