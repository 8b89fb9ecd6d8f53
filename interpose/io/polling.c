#include "interpose/io/polling.h"

#include <sys/time.h>

long polling_limit_by_timespec(struct thread *t, uintptr_t address) {
    nanos length;
    if (!address || t->call.until != NEVER) return 0;
    long error = timespec_copy_in(address, &length);
    if (!error) call_limit_after(t, length);
    return error;
}

long polling_leave_to_kernel(struct thread *t, int mask_argument) {
    if (t->call.tries_only) return IO_CANNOT_WAIT;
    COPY_ARGUMENTS(a, t);
    a[mask_argument] = 0;
    long result = call_blocking(t, may_wait(t), number_of(t), a);
    return result == RESTART_IF_ASKED ? -EINTR : result;
}

long polling_wait_in_kernel(struct thread *t, long number, int fd, uint64_t hidden) {
    if (t->wait.io.limit && t->call.until == NEVER) call_limit_after(t, t->wait.io.limit);
    if (signal_interrupts(t)) return IO_SIGNALLED;
    nanos left = call_time_left(t);
    if (!left) return IO_LATE;
    if (!atomic_exchange(&t->call.polls_in_kernel, true) || signals_hidden_from_files(t) != hidden)
        return 0;
    COPY_ARGUMENTS(a, t);
    struct timespec length = timespec_of(left);
    long milliseconds = left == NEVER ? -1 : MIN((left + MILLISECOND - 1) / MILLISECOND, INT32_MAX);
    if (number == SYS_epoll_wait) a[0] = (uint64_t)fd;
    if (number == SYS_pselect6) {
        a[4] = left == NEVER ? 0 : (uintptr_t)&length;
        a[5] = 0;
    } else {
        a[number == SYS_poll ? 2 : 3] = (uint64_t)milliseconds;
    }
    struct admission admission = may_wait(t);
    admission.may_restart = true;
    if (!handoff_begin(&t->g, admission))
        return call_await_turn(t, admission.lane) == CALL_PARKED ? CALL_PARKED : IO_SIGNALLED;
    long result = PEEK(t->g.attention) ? -EINTR : interruptible_call(number, a);
    handoff_end(&t->g);
    t->call.waited = true;
    t->call.now = 0;
    return result == -EINTR || result == RESTART_ALWAYS || result == RESTART_IF_ASKED ? 0 : result;
}
