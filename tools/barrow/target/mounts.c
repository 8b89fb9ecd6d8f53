#include "target/mounts.h"

#include "base/text.h"
#include "target/proc.h"

#include <libmount.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

static bool is_served(const char *type) {
    static const char *const families[] = {"fuse", "nfs",    "cifs",     "smb",  "ceph",  "9p",
                                           "afs",  "autofs", "virtiofs", "gpfs", "lustre"};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (text_starts_with(type, families[i])) return true;
    return false;
}

void mounts_read(struct mounts *mounts, const struct process *process) {
    *mounts = (struct mounts){.process = process};
    FILE *text = proc_stream(process->live_tid, "mountinfo");
    if (!text) return;
    struct libmnt_table *table = mnt_new_table();
    struct libmnt_iter *position = mnt_new_iter(MNT_ITER_FORWARD);
    if (!table || !position) fail("out of memory");
    mnt_table_parse_stream(table, text, "mountinfo");
    for (struct libmnt_fs *each; mnt_table_next_fs(table, position, &each) == 0;) {
        const char *path = mnt_fs_get_target(each), *type = mnt_fs_get_fstype(each);
        if (path && type)
            *APPEND(mounts->all, mounts->count) = (struct mount){.id = mnt_fs_get_id(each),
                                                                 .device = mnt_fs_get_devno(each),
                                                                 .path = formatted("%s", path),
                                                                 .name = text_clean(path),
                                                                 .type = text_clean(type),
                                                                 .served = is_served(type)};
    }
    mnt_free_iter(position);
    mnt_unref_table(table);
    fclose(text);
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
