#include "target/neighbours.h"

#include "base/map.h"
#include "base/text.h"
#include "target/kernel_thread.h"
#include "target/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE SECOND

enum { LONGEST_COMMAND = 48 };

static struct pids *pids_in(struct map *map, uintptr_t first, uintptr_t second) {
    uintptr_t key[] = {first, second};
    struct map_entry *entry = map_insert(map, key, sizeof key);
    return entry->value ?: (entry->value = allocate(1, sizeof(struct pids)));
}

static void add_once(struct pids *pids, pid_t pid) {
    if (!pids->count || pids->all[pids->count - 1] != pid) *APPEND(pids->all, pids->count) = pid;
}

/* The link's own permissions say how the descriptor was opened. */
static void note_descriptors(struct map *holders, pid_t pid) {
    int *descriptors, folder = proc_open(pid, "fd", O_RDONLY | O_DIRECTORY);
    size_t count;
    if (folder < 0) return;
    proc_list(pid, "fd", &descriptors, &count);
    for (size_t i = 0; i < count; i++) {
        char name[16], link[PATH_MAX];
        struct stat status;
        snprintf(name, sizeof name, "%d", descriptors[i]);
        ssize_t length = readlinkat(folder, name, link, sizeof link - 1);
        if (length < 0) continue;
        link[length] = '\0';
        if (text_starts_with(link, "socket:"))
            status.st_mode = S_IRUSR | S_IWUSR;
        else if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        uintptr_t key = (uintptr_t)text_clean(link);
        if (status.st_mode & S_IRUSR) add_once(pids_in(holders, key, false), pid);
        if (status.st_mode & S_IWUSR) add_once(pids_in(holders, key, true), pid);
    }
    free(descriptors);
    close(folder);
}

struct pids neighbours_holding(const char *link, bool for_writing) {
    static struct map holders;
    if (holders.count == 0) {
        int *pids;
        size_t count;
        int64_t end = process_cpu_time(getpid()) + PATIENCE;
        proc_list(0, "", &pids, &count);
        for (size_t i = 0; i < count && process_cpu_time(getpid()) < end; i++)
            if (pids[i] != getpid()) note_descriptors(&holders, pids[i]);
        free(pids);
    }
    return *pids_in(&holders, (uintptr_t)text_clean(link), for_writing);
}

struct pids neighbours_children_of(pid_t parent) {
    static struct map children;
    if (children.count == 0) {
        int *pids;
        size_t count;
        proc_list(0, "", &pids, &count);
        for (size_t i = 0; i < count; i++) {
            struct kernel_stat stat = {0};
            kernel_thread_stat(&(struct process){.pid = pids[i]}, pids[i], &stat);
            add_once(pids_in(&children, (uintptr_t)stat.parent, 0), pids[i]);
        }
        free(pids);
    }
    return *pids_in(&children, (uintptr_t)parent, 0);
}

/* A descriptor's fdinfo lists the locks held through it. /proc/locks would not do: it names nobody
 * for a lock on an open file description, and for flock it names the process that took the lock,
 * which may have left it to a child. */
static bool holds_lock_on(pid_t pid, const char *path) {
    int *descriptors;
    size_t count;
    bool holds = false;
    proc_list(pid, "fd", &descriptors, &count);
    for (size_t i = 0; i < count && !holds; i++) {
        char name[32], text[PATH_MAX];
        if (!proc_descriptor_path(pid, descriptors[i], text, sizeof text) || strcmp(text, path))
            continue;
        snprintf(name, sizeof name, "fdinfo/%d", descriptors[i]);
        holds = proc_read(pid, name, text, sizeof text) > 0 && strstr(text, "\nlock:");
    }
    free(descriptors);
    return holds;
}

pid_t neighbours_locker_of(const struct process *process, int descriptor) {
    char path[PATH_MAX];
    if (!proc_descriptor_path(process->live_tid, descriptor, path, sizeof path)) return 0;
    for (int for_writing = 1; for_writing >= 0; for_writing--) {
        struct pids sharers = neighbours_holding(path, for_writing);
        for (size_t i = 0; i < sharers.count; i++)
            if (sharers.all[i] != process->pid && holds_lock_on(sharers.all[i], path))
                return sharers.all[i];
    }
    return holds_lock_on(process->live_tid, path) ? process->pid : 0;
}

pid_t neighbours_known_as(const struct process *process, pid_t inner) {
    char text[4096];
    if (process->core || inner <= 0) return 0;
    if (process->inner_pid == process->pid)
        return proc_read(inner, "status", text, sizeof text) > 0
                   ? (pid_t)proc_labelled_number(text, "Tgid:")
                   : 0;
    struct pids children = neighbours_children_of(process->pid);
    for (size_t i = 0; i < children.count; i++)
        if (proc_read(children.all[i], "status", text, sizeof text) > 0 &&
            proc_labelled_number(text, "NStgid:") == inner)
            return children.all[i];
    return 0;
}

/* The program's name without its folder, and the start of its arguments. */
static const char *command_of(pid_t pid) {
    char text[512];
    ssize_t length = proc_read(pid, "cmdline", text, sizeof text);
    const char *program = text[0] == '/' && !strchr(text, ' ') ? text_basename(text) : text;
    while (length > 0 && !text[length - 1]) length--;
    for (ssize_t i = 0; i < length; i++)
        if (!text[i]) text[i] = ' ';
    return text_shortened(text_clean(program), LONGEST_COMMAND);
}

bool neighbour_read(pid_t pid, struct neighbour *neighbour) {
    struct kernel_stat stat = {0};
    kernel_thread_stat(&(struct process){.pid = pid}, pid, &stat);
    *neighbour = (struct neighbour){text_clean(stat.name), command_of(pid), stat.parent, stat.state,
                                    stat.is_a_fork};
    return stat.state;
}
