/* Making, copying, changing and closing descriptors. */
#include "interpose/file/file.h"
#include "interpose/io/io.h"
#include "interpose/state/state.h"

#include <asm/ioctls.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/sockios.h>
#include <sys/file.h>

/* A file may be flushed, and a socket may linger. */
long call_close(struct thread *t) {
    int fd = (int)arguments_of(t)[0];
    struct descriptor *d = descriptor_known(t, fd);
    if (!(d && descriptor_is_private(d)) && hidden_fd_is(fd)) return -EBADF;
    bool is_file = d && (PEEK(d->kind) == KIND_FILE || PEEK(d->bound));
    struct admission admission = is_file ? file_admission(d, LANE_OPEN_FILE) : releases(t);
    t->call.committed = true;
    if (!handoff_begin(&t->g, admission)) return call_await_turn(t, admission.lane);
    long result = descriptor_close(t, fd);
    handoff_end(&t->g);
    return result;
}

long call_close_range(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    unsigned first = (unsigned)a[0], last = (unsigned)a[1], flags = (unsigned)a[2];
    if (first > last || flags & ~(CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC)) return -EINVAL;
    long result = flags & CLOSE_RANGE_UNSHARE && gs_count() > 1 ? thread_unshare_files(t) : 0;
    if (result) return result;
    if (flags & CLOSE_RANGE_CLOEXEC) return sys(SYS_close_range, first, last, CLOSE_RANGE_CLOEXEC);
    handoff_begin(&t->g, releases(t));
    descriptors_closing(t, first, last);
    for (long from = first; result == 0 && from <= last;) {
        long hidden = hidden_fd_next((unsigned)from);
        long end = hidden < 0 || hidden > last ? (long)last + 1 : hidden;
        if (end > from) result = sys(SYS_close_range, from, end - 1, 0);
        from = end + 1;
    }
    handoff_end(&t->g);
    return result;
}

static void no_longer_private(const struct thread *t, int fd) {
    struct descriptor *d = descriptor_known(t, fd);
    if (d) d->private_in = 0;
}

long call_dup(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (hidden_fd_is((int)a[0])) return -EBADF;
    no_longer_private(t, (int)a[0]);
    return descriptor_created(t, call_at_once(number_of(t), a));
}

long call_dup_to(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int from = (int)a[0], to = (int)a[1];
    if (hidden_fd_is(from)) return -EBADF;
    if (from == to || to < 0 || sys(SYS_fcntl, from, F_GETFD) < 0 ||
        (number_of(t) == SYS_dup3 && (int)a[2] & ~O_CLOEXEC))
        return call_at_once(number_of(t), a);
    if (!hidden_fd_vacate(to)) return -EMFILE;
    no_longer_private(t, from);
    handoff_begin(&t->g, releases(t));
    descriptors_closing(t, (unsigned)to, (unsigned)to);
    long result = hidden_fd_vacate(to) ? call_at_once(number_of(t), a) : -EMFILE;
    handoff_end(&t->g);
    return descriptor_created(t, result);
}

/* Of two changes at once there is no telling which came last, so nothing is remembered then. */
static long change_flags(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct descriptor *d = descriptor_known(t, (int)a[0]);
    if (!d || !descriptor_is_private(d)) return call_at_once(number_of(t), a);
    int nonblocking = (int)a[2] & O_NONBLOCK;
    if (number_of(t) == SYS_ioctl && !copy_in(&nonblocking, a[2], sizeof nonblocking))
        return -EFAULT;
    if (d->changers++) d->private_in = 0;
    bool was_nonblocking = PEEK(d->nonblocking);
    STORE(d->nonblocking, was_nonblocking && nonblocking);
    long result = call_at_once(number_of(t), a);
    STORE(d->nonblocking, result == 0 ? nonblocking != 0 : was_nonblocking);
    d->changers--;
    return result;
}

/* Tries first, so that a free lock is not taken for a wait. A call that may release a lock never
 * queues behind those that wait for it. */
static long lock_or_wait(struct thread *t, uint64_t trying, bool waits) {
    COPY_ARGUMENTS(a, t);
    a[1] = trying;
    if (!t->call.stage) {
        long result = call_blocking(t, releases(t), number_of(t), a);
        if (!waits || (result != -EAGAIN && result != -EACCES)) return result;
        t->call.stage = 1;
    }
    return call_blocking(t, surely_waits(), number_of(t), arguments_of(t));
}

long call_fcntl(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int fd = (int)a[0];
    if (hidden_fd_is(fd)) return -EBADF;
    switch ((int)a[1]) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC: return call_dup(t);
    case F_SETFL: return change_flags(t);
    case F_SETOWN:
    case F_SETOWN_EX:
    case F_GETOWN_EX: return call_signal_owner(t);
    case F_SETLKW: return t->verbatim ? call_may_wait(t) : lock_or_wait(t, F_SETLK, true);
    case F_OFD_SETLKW: return t->verbatim ? call_may_wait(t) : lock_or_wait(t, F_OFD_SETLK, true);
    case F_GETLK:
    case F_SETLK:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_SETLEASE: return lock_or_wait(t, a[1], false);
    default: return call_at_once(SYS_fcntl, a);
    }
}

long call_flock(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (hidden_fd_is((int)a[0])) return -EBADF;
    return lock_or_wait(t, a[1] | LOCK_NB, !(a[1] & LOCK_NB));
}

long call_ioctl(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct descriptor *d = descriptor_of(t, (int)a[0]);
    if (!d) return -EBADF;
    unsigned request = (unsigned)a[1];
    enum descriptor_kind kind = PEEK(d->kind);
    if (request == FIONBIO) return change_flags(t);
    if ((request == FIOSETOWN || request == SIOCSPGRP) && descriptor_is_socket(d))
        return call_socket_owner(t);
    if (request == FIOCLEX || request == FIONCLEX || (request == FIONREAD && kind >= KIND_PIPE))
        return call_at_once(SYS_ioctl, a);
    if (kind == KIND_TERMINAL) return call_on_terminal(t, SYS_ioctl, a);
    return kind == KIND_FILE ? call_blocking(t, file_admission(d, LANE_OPEN_FILE), SYS_ioctl, a)
                             : call_may_wait(t);
}

long call_pipe(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long result = call_at_once(number_of(t), a);
    int ends[2];
    if (result == 0 && copy_in(ends, a[0], sizeof ends))
        for (int i = 0; i < 2; i++)
            descriptor_opened(t, ends[i], KIND_PIPE,
                              number_of(t) == SYS_pipe2 && a[1] & O_NONBLOCK);
    return result;
}

/* Each of their flags for it has the value of O_NONBLOCK. */
long call_create_event(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    uint64_t flags = number == SYS_inotify_init1                              ? a[0]
                     : number == SYS_eventfd2 || number == SYS_timerfd_create ? a[1]
                                                                              : 0;
    return descriptor_opened(t, call_at_once(number, a), KIND_EVENT, flags & O_NONBLOCK);
}

/* Any other call that returns a new descriptor. */
long call_create_other(struct thread *t) { return descriptor_created(t, call_may_sleep(t)); }
