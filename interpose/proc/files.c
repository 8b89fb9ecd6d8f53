#include "interpose/proc/proc.h"

#include "interpose/fd/fd.h"
#include "interpose/state/state.h"
#include "runtime/base/text.h"

#include <fcntl.h>
#include <limits.h>

/* A path, as a thread and what follows that thread's folder. */
struct place {
    int tid;
    const char *rest;
    bool is_link;    /* /proc/thread-self itself */
    bool is_process; /* /proc/self, which the first G shares with the process */
};

static bool ends_component(const char *cursor) { return !*cursor || *cursor == '/'; }

static bool take_tid(const char **cursor, int *tid) {
    uint64_t number;
    if (**cursor == '0' || !text_take_number(cursor, 10, &number) || number > INT_MAX) return false;
    *tid = (int)number;
    return ends_component(*cursor);
}

/* False unless it names a G. The folder of the process is that of the first. */
static bool parse(const struct thread *t, const char *path, struct place *place) {
    *place = (struct place){.tid = runtime.pid};
    text_skip(&path, "/proc/");
    if (text_skip(&path, "thread-self")) {
        *place = (struct place){.tid = tid_of(t), .rest = path, .is_link = !*path};
        return ends_component(path);
    }
    if (!text_skip(&path, "self") && !take_tid(&path, &place->tid)) return false;
    if (!ends_component(path) || (place->tid != runtime.pid && place->tid < G_TID_FIRST))
        return false;
    if (!text_skip(&path, "/task/"))
        place->is_process = place->tid == runtime.pid;
    else if (!take_tid(&path, &place->tid))
        return false;
    place->rest = path;
    return place->tid == runtime.pid || place->tid >= G_TID_FIRST;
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

static bool opens_for_writing(const struct thread *t) {
    const struct call_kind *kind = call_kind_of(t);
    if (!kind->flags) return kind->creates;
    uint64_t flags = arguments_of(t)[kind->flags - 1];
    if (number_of(t) == SYS_openat2 && !copy_in(&flags, flags, sizeof flags)) return false;
    return (flags & O_ACCMODE) != O_RDONLY;
}

static bool is_named(const char *rest, const char *name) {
    return text_skip(&rest, name) && !*rest;
}

static enum proc_view view_of(const struct thread *t, struct place place) {
    if (!call_kind_of(t)->creates) return VIEW_NONE;
    if (place.is_process)
        return is_named(place.rest, "/comm") && opens_for_writing(t) ? VIEW_COMM : VIEW_NONE;
    return is_named(place.rest, "/comm")     ? VIEW_COMM
           : is_named(place.rest, "/stat")   ? VIEW_STAT
           : is_named(place.rest, "/status") ? VIEW_STATUS
                                             : VIEW_NONE;
}

/* An open file outlasts the call, so it must not be that of an M which may exit or gain a G's
 * state. */
static int stable_tid_of(int tid) {
    if (tid == runtime.pid) return tid;
    const struct g *g = g_lock(tid);
    const struct m *m = g ? g->locked_m : NULL;
    tid = !g ? -ESRCH : m && m->has_private_state ? m->tid : ms.sysmon->tid;
    if (g) g_unlock(g);
    return tid;
}

/* `skipped` bytes of the program's path name the folder. */
static long call_in_folder(struct thread *t, struct place place, size_t skipped) {
    const struct call_kind *kind = call_kind_of(t);
    int kernel_tid = stable_tid_of(place.tid);
    if (kernel_tid < 0) return -ENOENT;
    char buffer[PATH_MAX];
    struct text folder = TEXT_IN(buffer);
    text_add(&folder, "/proc/self/task/%d", kernel_tid);
    COPY_ARGUMENTS(a, t);
    size_t room = sizeof buffer - folder.length;
    long length = program_copy_string(buffer + folder.length, a[kind->path - 1] + skipped, room);
    if (length < 0 || (size_t)length == room) return length < 0 ? length : -ENAMETOOLONG;
    a[kind->path - 1] = (uintptr_t)buffer;
    long result = call_blocking(t, may_wait(t), number_of(t), a);
    if (!kind->creates || result < 0) return result;
    enum proc_view view = view_of(t, place);
    if (!view) return descriptor_created(t, result);
    proc_view_open(t, (int)result, view, place.tid, opens_for_writing(t));
    return result;
}

/* A thread sets its own security label by writing to a file in attr/. */
static bool sets_label(const struct thread *t, struct place place) {
    return place.tid == tid_of(t) && text_skip(&place.rest, "/attr/") && opens_for_writing(t);
}

bool proc_files_call(struct thread *t, const char *path, long *result) {
    struct place place;
    if (!parse(t, path, &place)) return false;
    if (sets_label(t, place) && (*result = call_pin(t, BARROW_LOCK_STATE))) return true;
    if (place.is_link) {
        if (number_of(t) != SYS_readlink && number_of(t) != SYS_readlinkat) return false;
        *result = read_link_to_self(t);
        return true;
    }
    if (place.tid == runtime.pid && !view_of(t, place)) return false;
    *result = call_in_folder(t, place, (size_t)(place.rest - path));
    /* In the /proc of another pid namespace, only the kernel can say which folder is ours. */
    return *result != -ENOENT || !text_skip(&path, "/proc/thread-self");
}
