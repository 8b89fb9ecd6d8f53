#include "runtime/base/cgroup.h"

#include "runtime/base/text.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { LONGEST_PATH = CGROUP_LONGEST_PATH + 32 };

struct search {
    const char *controller;
    struct cgroup *group;
    char path[CGROUP_LONGEST_PATH]; /* of the group, within its hierarchy */
    size_t root_length;             /* of the best mount so far */
};

/* The names are separated by commas, and the list ends at a colon or a space. */
static bool list_has(const char *list, const char *name) {
    for (;; list++) {
        if (text_skip(&list, name) && (!*list || *list == ',' || *list == ':' || *list == ' '))
            return true;
        while (*list && *list != ',' && *list != ':' && *list != ' ') list++;
        if (*list != ',') return false;
    }
}

/* "4:cpu,cpuacct:/path" has the controller. "0::/path" has all that no other line has. */
static void read_membership(const char *line, void *argument) {
    struct search *search = argument;
    uint64_t hierarchy;
    if (!text_take_number(&line, 10, &hierarchy) || !text_skip(&line, ":")) return;
    if (hierarchy ? !list_has(line, search->controller) : search->path[0]) return;
    while (*line && *line++ != ':') {
    }
    struct text path = TEXT_IN(search->path);
    text_add_bytes(&path, line, strlen(line));
    search->group->unified = !hierarchy;
}

/* Takes a path off a line of mountinfo, which writes a space as \040. "/" comes out as "". */
static void take_path(const char **line, struct text *path) {
    const char *c = *line;
    while (*c && *c != ' ') {
        bool escaped = c[0] == '\\' && c[1] && c[2] && c[3];
        char byte = escaped ? (char)((c[1] & 3) << 6 | (c[2] & 7) << 3 | (c[3] & 7)) : *c;
        text_add_bytes(path, &byte, 1);
        c += escaped ? 4 : 1;
    }
    if (path->length == 1) path->buffer[path->length = 0] = '\0';
    *line = c + (*c == ' ');
}

static bool mounts_controller(const char *fields, const struct search *search) {
    while (*fields && !text_skip(&fields, "- ")) text_skip_fields(&fields, 1);
    if (search->group->unified) return text_skip(&fields, "cgroup2 ");
    if (!text_skip(&fields, "cgroup ")) return false;
    text_skip_fields(&fields, 1);
    return list_has(fields, search->controller);
}

/* "36 35 0:30 /root /mount/point rw shared:9 - cgroup cgroup rw,cpu". A container's mount has the
 * container's own group for its root. The mount with the highest root shows the most limits,
 * unless another has been mounted over it. */
static void read_mount(const char *line, void *argument) {
    struct search *search = argument;
    if (!mounts_controller(line, search)) return;
    char buffer[CGROUP_LONGEST_PATH];
    struct text root = TEXT_IN(buffer);
    text_skip_fields(&line, 3);
    take_path(&line, &root);
    const char *below = search->path;
    if (root.length > search->root_length || !text_skip(&below, root.buffer) ||
        (*below && *below != '/') || text_skip(&(const char *){below}, "/.."))
        return;
    size_t root_length = root.length;
    struct text folder = TEXT_IN(buffer);
    take_path(&line, &folder);
    size_t mount_length = folder.length;
    if (strlen(below) > 1) text_add_bytes(&folder, below, strlen(below));
    if (sys(SYS_newfstatat, AT_FDCWD, folder.buffer, &(struct stat){0}) == -ENOENT) return;
    search->root_length = root_length;
    search->group->mount_length = mount_length;
    memcpy(search->group->folder, folder.buffer, folder.length + 1);
}

static const char *path_in(char path[LONGEST_PATH], const char *folder, size_t length,
                           const char *name) {
    struct text text = {path, LONGEST_PATH, 0};
    text_add_bytes(&text, folder, length);
    text_add(&text, "/%s", name);
    return path;
}

void cgroup_find(struct cgroup *group, const char *proc, const char *controller) {
    struct search search = {.controller = controller, .group = group, .root_length = SIZE_MAX};
    char path[LONGEST_PATH];
    group->folder[0] = '\0';
    text_read_lines(path_in(path, proc, strlen(proc), "cgroup"), read_membership, &search);
    if (search.path[0])
        text_read_lines(path_in(path, proc, strlen(proc), "mountinfo"), read_mount, &search);
}

/* From the length of one group's folder to that of the group above it, or to 0. */
static size_t parent_of(const struct cgroup *group, size_t length) {
    if (length <= group->mount_length) return 0;
    while (group->folder[--length] != '/') {
    }
    return length;
}

static uint64_t lower_limit(uint64_t a, uint64_t b) { return a && b ? MIN(a, b) : a | b; }

/* "max" and "-1" are no numbers, and so no limits. */
static void lower_to_line(const char *line, void *limit) {
    uint64_t number;
    if (text_take_number(&line, 10, &number))
        *(uint64_t *)limit = lower_limit(*(uint64_t *)limit, number);
}

uint64_t cgroup_most_tasks(const struct cgroup *group) {
    char path[LONGEST_PATH];
    uint64_t most = 0;
    for (size_t length = strlen(group->folder); length; length = parent_of(group, length))
        text_read_lines(path_in(path, group->folder, length, "pids.max"), lower_to_line, &most);
    return most;
}

/* The file's text, or "". A group gets its cpu.max only when somebody turns the controller on, so
 * one that is missing is looked for each time. */
static const char *read_kept(struct hidden_fd *file, const char *path, char *text, size_t size) {
    long got = file->open ? hidden_fd_read_start(file, text, size - 1) : -1, fd;
    if (got < 0 && file->open) hidden_fd_close(file);
    if (got < 0 && sys(SYS_newfstatat, AT_FDCWD, path, &(struct stat){0}) == 0 &&
        (fd = sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)) >= 0) {
        got = sys(SYS_read, fd, text, size - 1);
        hidden_fd_adopt(file, fd);
    }
    text[MAX(got, 0)] = '\0';
    return text;
}

static void close_levels(struct cgroup_quota *quota) {
    for (int level = 0; level < CGROUP_LEVELS; level++) {
        if (quota->quotas[level].open) hidden_fd_close(&quota->quotas[level]);
        if (quota->periods[level].open) hidden_fd_close(&quota->periods[level]);
    }
}

static void follow_membership(struct cgroup_quota *quota, const char *proc) {
    char path[LONGEST_PATH], text[4096];
    uint64_t hash = 0;
    read_kept(&quota->membership, path_in(path, proc, strlen(proc), "cgroup"), text, sizeof text);
    for (const char *c = text; *c; c++) hash = hash * 0x100000001b3 + (unsigned char)*c;
    if (hash == quota->membership_hash) return;
    quota->membership_hash = hash;
    close_levels(quota);
    cgroup_find(&quota->group, proc, "cpu");
}

static uint64_t cpus_at(struct cgroup_quota *quota, int level, size_t length) {
    const struct cgroup *group = &quota->group;
    char path[LONGEST_PATH], text[64];
    uint64_t time, period;
    path_in(path, group->folder, length, group->unified ? "cpu.max" : "cpu.cfs_quota_us");
    const char *cursor = read_kept(&quota->quotas[level], path, text, sizeof text);
    if (!text_take_number(&cursor, 10, &time) || !time) return 0;
    if (!text_skip(&cursor, " "))
        cursor =
            read_kept(&quota->periods[level],
                      path_in(path, group->folder, length, "cpu.cfs_period_us"), text, sizeof text);
    return text_take_number(&cursor, 10, &period) && period ? (time - 1) / period + 1 : 0;
}

uint64_t cgroup_quota_cpus(struct cgroup_quota *quota, const char *proc) {
    follow_membership(quota, proc);
    uint64_t cpus = 0;
    size_t length = strlen(quota->group.folder);
    for (int level = 0; length && level < CGROUP_LEVELS; level++) {
        cpus = lower_limit(cpus, cpus_at(quota, level, length));
        length = parent_of(&quota->group, length);
    }
    return cpus;
}

void cgroup_quota_close(struct cgroup_quota *quota) {
    close_levels(quota);
    if (quota->membership.open) hidden_fd_close(&quota->membership);
    quota->membership_hash = 0;
}
