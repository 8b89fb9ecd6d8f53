#include "interpose/proc/proc.h"

#include "interpose/fd/fd.h"
#include "interpose/state/state.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

/* Where a path leads: a folder, and what follows it. */
struct route {
    struct proc_place from, folder; /* `from` is no view if the path is absolute */
    const char *rest;
    bool is_link;    /* it ends at `self` or `thread-self` */
    bool is_foreign; /* it has named a thread that the kernel does not know */
    bool by_thread_self;
};

static struct proc_place working_folder PER_PROCESS;

static bool take_name(const char **cursor, const char *name) {
    const char *after = *cursor;
    if (!text_skip(&after, name) || (*after && *after != '/')) return false;
    *cursor = after;
    return true;
}

/* 0 unless it is a thread of this process. */
static int take_tid(const char **cursor) {
    uint64_t number;
    if (**cursor == '0' || !text_take_number(cursor, 10, &number) || number > INT_MAX ||
        !take_name(cursor, ""))
        return 0;
    return (int)number == runtime.pid || number >= G_TID_FIRST ? (int)number : 0;
}

static bool step_from_root(const struct thread *t, struct route *route, const char **path) {
    struct proc_place *folder = &route->folder;
    if (take_name(path, "thread-self")) {
        *folder = (struct proc_place){.view = VIEW_THREAD, .tid = tid_of(t)};
        route->is_foreign = route->by_thread_self = true;
        route->is_link = !**path;
        return true;
    }
    bool is_self = take_name(path, "self");
    int tid = is_self ? runtime.pid : take_tid(path);
    *folder = (struct proc_place){VIEW_PROCESS, tid == runtime.pid, tid};
    route->is_link = is_self && !**path;
    return tid;
}

/* False if the path leaves the process's folders. */
static bool walk(const struct thread *t, struct route *route, const char *path) {
    for (struct proc_place *folder = &route->folder;;) {
        route->is_foreign |= folder->tid >= G_TID_FIRST;
        route->rest = path;
        while (*path == '/') path++;
        if (!*path) return true;
        if (take_name(&path, ".")) continue;
        if (take_name(&path, "..")) {
            if (folder->view == VIEW_ROOT) return false;
            *folder = (struct proc_place){folder->view - 1, true, runtime.pid};
        } else if (folder->view == VIEW_ROOT) {
            if (!step_from_root(t, route, &path)) return false;
        } else if (folder->view == VIEW_PROCESS && take_name(&path, "task")) {
            *folder = (struct proc_place){VIEW_TASKS, true, runtime.pid};
        } else if (folder->view == VIEW_TASKS) {
            *folder = (struct proc_place){.view = VIEW_THREAD, .tid = take_tid(&path)};
            if (!folder->tid) return false;
        } else {
            route->rest = path;
            return true;
        }
    }
}

static bool find_route(const struct thread *t, struct route *route, char path[PATH_MAX]) {
    const struct call_kind *kind = call_kind_of(t);
    const uint64_t *a = arguments_of(t);
    int directory = kind->fd ? (int)a[kind->fd - 1] : AT_FDCWD;
    struct proc_place from = directory == AT_FDCWD ? working_folder : proc_view_of(t, directory);
    if (!copy_in(path, a[kind->path - 1], 1)) return false;
    if (*path != '/' && (!from.view || from.view > VIEW_THREAD)) return false;
    long length = program_copy_string(path, a[kind->path - 1], PATH_MAX);
    if (length < 0 || length == PATH_MAX) return false;
    const char *cursor = path;
    *route = (struct route){.from = from, .folder = from};
    if (*path != '/') return walk(t, route, cursor);
    *route = (struct route){.folder = {.view = VIEW_ROOT}};
    return take_name(&cursor, "/proc") && walk(t, route, cursor);
}

static bool is_folder(const struct route *route) {
    const char *rest = route->rest;
    while (*rest == '/') rest++;
    return !*rest;
}

static long read_link_to_self(struct thread *t) {
    const uint64_t *a = arguments_of(t) + call_kind_of(t)->path;
    char buffer[32];
    struct text target = TEXT_IN(buffer);
    text_add(&target, "%d/task/%d", runtime.pid, tid_of(t));
    if ((int)a[1] <= 0) return -EINVAL;
    size_t length = MIN(target.length, (size_t)(int)a[1]);
    return copy_out(a[0], buffer, length) ? (long)length : -EFAULT;
}

static uint64_t open_flags(const struct thread *t) {
    const struct call_kind *kind = call_kind_of(t);
    if (!kind->flags) return kind->creates ? O_WRONLY : O_RDONLY;
    uint64_t flags = arguments_of(t)[kind->flags - 1];
    return number_of(t) != SYS_openat2 || copy_in(&flags, flags, sizeof flags) ? flags : O_RDONLY;
}

static bool opens_for_writing(const struct thread *t) { return open_flags(t) & O_ACCMODE; }

/* What the call opens, if that is a view. */
static struct proc_place opened_place(const struct thread *t, const struct route *route) {
    static const char names[][12] = {[VIEW_COMM] = "comm",
                                     [VIEW_STAT] = "stat",
                                     [VIEW_STATUS] = "status",
                                     [VIEW_SCHEDSTAT] = "schedstat",
                                     [VIEW_CHILDREN] = "children"};
    struct proc_place place = route->folder;
    if (!call_kind_of(t)->creates) return (struct proc_place){0};
    if (is_folder(route)) return place;
    for (place.view = VIEW_COMM; place.view < COUNT_OF(names); place.view++) {
        const char *rest = route->rest;
        if (text_skip(&rest, names[place.view]) && !*rest && !(open_flags(t) & O_PATH))
            return place;
    }
    return (struct proc_place){0};
}

/* An open file outlasts the call, so it must not be that of an M which may exit or gain a G's
 * state. */
static int stable_tid_of(int tid) {
    if (tid == runtime.pid) return tid;
    const struct g *g = g_lock(tid);
    if (!g) return -ESRCH;
    const struct m *m = g->locked_m;
    tid = m && m->has_private_state ? m->tid : ms.sysmon->tid;
    g_unlock(g);
    return tid;
}

/* It starts where the program's path does, since /proc may be out of reach by now. */
static long write_real_path(struct text *path, const struct route *route) {
    struct proc_place folder = route->folder;
    int kernel_tid = folder.tid ? stable_tid_of(folder.tid) : runtime.pid;
    if (kernel_tid < 0) return -ENOENT;
    text_add(path, route->from.view ? "." : "/proc");
    for (int level = route->from.view; level > VIEW_ROOT; level--) text_add(path, "/..");
    if (route->from.view == VIEW_PROCESS && !route->from.of_process) text_add(path, "/../..");
    if (folder.view > VIEW_ROOT) text_add(path, "/self");
    if (folder.view == VIEW_TASKS) text_add(path, "/task");
    if (folder.view > VIEW_ROOT && !folder.of_process) text_add(path, "/task/%d", kernel_tid);
    text_add(path, "/");
    text_add_bytes(path, route->rest, strlen(route->rest));
    return path->length + 1 < path->size ? 0 : -ENAMETOOLONG;
}

static bool is_stat(long number) {
    return number == SYS_stat || number == SYS_lstat || number == SYS_newfstatat ||
           number == SYS_statx;
}

void proc_show_links(const struct thread *t) {
    const uint64_t *a = arguments_of(t);
    nlink_t links = proc_thread_count() + 2;
    if (number_of(t) == SYS_statx)
        copy_out(a[4] + offsetof(struct statx, stx_nlink), &(uint32_t){links}, sizeof(uint32_t));
    else
        copy_out(a[number_of(t) == SYS_newfstatat ? 2 : 1] + offsetof(struct stat, st_nlink),
                 &links, sizeof links);
}

static long follow(struct thread *t, const struct route *route, bool counts_threads) {
    COPY_ARGUMENTS(a, t);
    char buffer[PATH_MAX];
    struct text path = TEXT_IN(buffer);
    if (route->is_foreign) {
        long error = write_real_path(&path, route);
        if (error) return error;
        a[call_kind_of(t)->path - 1] = (uintptr_t)buffer;
    }
    long result = call_blocking(t, may_sleep(t), number_of(t), a);
    if (counts_threads && result == 0) proc_show_links(t);
    if (!call_kind_of(t)->creates || result < 0) return result;
    struct proc_place place = opened_place(t, route);
    if (!place.view) return descriptor_created(t, result);
    proc_view_open(t, (int)result, place, opens_for_writing(t));
    return result;
}

/* A thread sets its own security label by writing to a file in attr/. */
static bool sets_label(const struct thread *t, const struct route *route) {
    const char *rest = route->rest;
    return route->folder.tid == tid_of(t) && text_skip(&rest, "attr/") && opens_for_writing(t);
}

static bool stops_at_link(const struct thread *t) {
    const uint64_t *a = arguments_of(t);
    switch (number_of(t)) {
    case SYS_lstat:
    case SYS_readlink:
    case SYS_readlinkat: return true;
    case SYS_newfstatat: return a[3] & AT_SYMLINK_NOFOLLOW;
    case SYS_statx: return a[2] & AT_SYMLINK_NOFOLLOW;
    default: return open_flags(t) & O_NOFOLLOW;
    }
}

bool proc_files_call(struct thread *t, long *result) {
    char path[PATH_MAX];
    struct route route;
    if (!find_route(t, &route, path)) return false;
    if (sets_label(t, &route) && (*result = call_pin(t, BARROW_LOCK_STATE))) return true;
    if (route.is_link && stops_at_link(t)) {
        if (!route.by_thread_self ||
            (number_of(t) != SYS_readlink && number_of(t) != SYS_readlinkat))
            return false;
        *result = read_link_to_self(t);
        return true;
    }
    route.is_foreign &= *path != '\0';
    bool counts_threads =
        route.folder.view == VIEW_TASKS && is_folder(&route) && is_stat(number_of(t));
    if (!route.is_foreign && !counts_threads && !opened_place(t, &route).view) return false;
    *result = follow(t, &route, counts_threads);
    /* In the /proc of another pid namespace, only the kernel can say which folder is ours. */
    return *result != -ENOENT || !route.by_thread_self;
}

void proc_follow_directory(struct thread *t) {
    char path[PATH_MAX];
    struct route route;
    struct proc_place place = {0};
    if (number_of(t) == SYS_chroot) return;
    if (number_of(t) == SYS_fchdir)
        place = proc_view_of(t, (int)arguments_of(t)[0]);
    else if (find_route(t, &route, path) && is_folder(&route))
        place = route.folder;
    working_folder = place;
    if (place.view) proc_views = true;
}
