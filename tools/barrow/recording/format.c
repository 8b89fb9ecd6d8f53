#include "recording/format.h"

#include "base/text.h"
#include "documents/fields.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const struct {
    const char *format, *start, *end;
} kinds[FILE_KINDS] = {[FILE_HISTORY] = {"barrow-history", "history-", ".jsonl"},
                       [FILE_HEALTHY_LOOK] = {"barrow-look", "look-", "-healthy.json"},
                       [FILE_LOOK] = {"barrow-look", "look-", ".json"}};

void recording_file_name(char name[RECORDING_NAME_SIZE], enum file_kind kind, uint64_t number) {
    snprintf(name, RECORDING_NAME_SIZE, "%s%06" PRIu64 "%s", kinds[kind].start, number,
             kinds[kind].end);
}

/* Gives what follows the number, or NULL if there is none. */
static const char *after_number(const char *text) {
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits < 19 ? text + digits : NULL;
}

static bool recognise(const char *name, struct recording_file *file) {
    for (file->kind = 0; file->kind < FILE_KINDS; file->kind++) {
        if (!text_starts_with(name, kinds[file->kind].start)) continue;
        const char *number = name + strlen(kinds[file->kind].start), *end = after_number(number);
        file->number = strtoull(number, NULL, 10);
        if (end && !strcmp(end, kinds[file->kind].end)) return true;
    }
    return false;
}

/* PID-TICK */
static bool is_process_folder(const char *name) {
    const char *rest = after_number(name);
    rest = rest && *rest == '-' ? after_number(rest + 1) : NULL;
    return rest && !*rest;
}

static void list_folder(int top, const char *name, struct recording_file **files, size_t *count) {
    int descriptor = openat(top, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!folder) return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        struct recording_file file;
        struct stat status;
        if (!strcmp(name, ".") && is_process_folder(entry->d_name))
            list_folder(top, entry->d_name, files, count);
        if (!recognise(entry->d_name, &file) ||
            fstatat(descriptor, entry->d_name, &status, 0) != 0 || !S_ISREG(status.st_mode))
            continue;
        snprintf(file.folder, sizeof file.folder, "%.63s", name);
        snprintf(file.name, sizeof file.name, "%.63s", entry->d_name);
        file.size = (uint64_t)status.st_size;
        file.changed_at = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
        *APPEND(*files, *count) = file;
    }
    closedir(folder);
}

static int by_folder_and_number(const void *left, const void *right) {
    const struct recording_file *a = left, *b = right;
    return strcmp(a->folder, b->folder) ?: DESCENDING(b->number, a->number);
}

size_t recording_list(int folder, struct recording_file **files) {
    size_t count = 0;
    *files = NULL;
    list_folder(folder, ".", files, &count);
    sort(*files, count, sizeof **files, by_folder_and_number);
    return count;
}

json_object *recording_heading(enum file_kind kind) {
    json_object *heading = json_object_new_object();
    put_text(heading, "format", kinds[kind].format);
    put_number(heading, "version", RECORDING_VERSION);
    return heading;
}

const char *recording_check_heading(json_object *heading, enum file_kind kind) {
    size_t version = field_count(heading, "version");
    if (strcmp(field_text(heading, "format"), kinds[kind].format) || version == 0)
        return "was not written by barrow watch";
    if (version <= RECORDING_VERSION) return NULL;
    return text_format("has version %zu, and this barrow reads up to %d: use a later release",
                       version, RECORDING_VERSION);
}

int64_t recording_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t recording_time_of(json_object *object) {
    double seconds = json_object_get_double(json_object_object_get(object, "time"));
    return seconds > 0 && seconds < 9e9 ? (int64_t)(seconds * SECOND) : UNKNOWN_TIME;
}

struct time_text recording_time_text(int64_t time) {
    struct time_text result;
    struct tm parts;
    gmtime_r(&(time_t){time / SECOND}, &parts);
    strftime(result.text, sizeof result.text, "%F %T UTC", &parts);
    return result;
}
