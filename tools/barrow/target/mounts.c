#include "target/mounts.h"

#include "base/text.h"
#include "target/proc.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

static bool is_served(const char *type) {
    static const char *const families[] = {"fuse", "nfs",    "cifs",     "smb",  "ceph",  "9p",
                                           "afs",  "autofs", "virtiofs", "gpfs", "lustre"};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (text_starts_with(type, families[i])) return true;
    return false;
}

/* The kernel writes spaces and the like as \040. */
static char *unescaped(const char *field) {
    char *path = allocate(strlen(field) + 1, 1), *end = path;
    while (*field) {
        if (*field == '\\' && strspn(field + 1, "01234567") >= 3) {
            *end++ = (char)((field[1] - '0') << 6 | (field[2] - '0') << 3 | (field[3] - '0'));
            field += 4;
        } else {
            *end++ = *field++;
        }
    }
    return path;
}

/* ID PARENT MAJOR:MINOR ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS */
static void add_mount(struct mounts *mounts, char *line) {
    char *fields[5], *type = strstr(line, " - "), *minor;
    if (!type) return;
    type += strlen(" - ");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(fields[i] = strsep(&line, " "))) return;
    type[strcspn(type, " ")] = '\0';
    unsigned major = (unsigned)strtoul(fields[2], &minor, 10);
    struct mount *mount = APPEND(mounts->all, mounts->count);
    mount->id = strtol(fields[0], NULL, 10);
    mount->device = makedev(major, (unsigned)strtoul(minor + (*minor == ':'), NULL, 10));
    mount->path = unescaped(fields[4]);
    mount->name = text_clean(mount->path);
    mount->type = text_clean(type);
    mount->served = is_served(type);
}

void mounts_parse(struct mounts *mounts, FILE *table) {
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, table) > 0;) add_mount(mounts, line);
    free(line);
}

void mounts_read(struct mounts *mounts, const struct process *process) {
    *mounts = (struct mounts){.process = process};
    FILE *table = proc_stream(process->live_tid, "mountinfo");
    if (!table) return;
    mounts_parse(mounts, table);
    fclose(table);
}

struct mount *mount_of_descriptor(const struct mounts *mounts, int descriptor) {
    char name[32], text[256];
    snprintf(name, sizeof name, "fdinfo/%d", descriptor);
    proc_read(mounts->process->live_tid, name, text, sizeof text);
    long id = proc_labelled_number(text, "mnt_id:");
    for (size_t i = 0; i < mounts->count; i++)
        if (mounts->all[i].id == id) return &mounts->all[i];
    return NULL;
}

struct mount *mount_of_device(const struct mounts *mounts, dev_t device) {
    for (size_t i = 0; i < mounts->count; i++)
        if (mounts->all[i].device == device) return &mounts->all[i];
    return NULL;
}

/* Of mounts at one point, the last hides the others. */
struct mount *mount_by_prefix(const struct mounts *mounts, const char *path) {
    struct mount *best = NULL;
    size_t best_length = 0;
    for (struct mount *mount = mounts->all; mount < mounts->all + mounts->count; mount++) {
        size_t length = strcmp(mount->path, "/") ? strlen(mount->path) : 0;
        if (length >= best_length && !strncmp(path, mount->path, length) &&
            (path[length] == '/' || path[length] == '\0')) {
            best = mount;
            best_length = length;
        }
    }
    return best;
}

static bool read_local_link(const struct mounts *mounts, const char *path, char link[PATH_MAX]) {
    const struct mount *mount = mount_by_prefix(mounts, path);
    if (!mount || mount->served) return false;
    char *seen_from_here = formatted("/proc/%d/root%s", mounts->process->live_tid, path);
    ssize_t length = readlink(seen_from_here, link, PATH_MAX - 1);
    free(seen_from_here);
    if (length > 0) link[length] = '\0';
    return length > 0;
}

/* Walks `path` from the folder `real`, as the kernel would, and leaves the result there. */
static void follow(const struct mounts *mounts, char real[PATH_MAX], char *path, int *links) {
    if (*path == '/') *real = '\0';
    for (char *part; (part = strsep(&path, "/"));) {
        char link[PATH_MAX];
        size_t length = strlen(real);
        if (!strcmp(part, "..")) {
            if (length) *strrchr(real, '/') = '\0';
        } else if (*part && strcmp(part, ".")) {
            snprintf(real + length, PATH_MAX - length, "/%s", part);
            if (*links == MOST_LINKS || !read_local_link(mounts, real, link)) continue;
            ++*links;
            real[length] = '\0';
            follow(mounts, real, link, links);
        }
    }
}

/* The last part is never looked up: that would wait for the folder's lock, behind the target. */
struct mount *mount_of_path(struct mounts *mounts, const char *absolute_path) {
    const char *name = text_basename(absolute_path);
    int folder_length = (int)(name - absolute_path);
    struct map_entry *folder = map_insert(&mounts->by_folder, absolute_path, (size_t)folder_length);
    if (!folder->value) {
        char real[PATH_MAX] = "", *path = formatted("%.*s", folder_length, absolute_path);
        follow(mounts, real, path, &(int){0});
        free(path);
        folder->value = formatted("%s", real);
    }
    char *path = formatted("%s/%s", (char *)folder->value, name);
    struct mount *mount = mount_by_prefix(mounts, path);
    free(path);
    return mount;
}
