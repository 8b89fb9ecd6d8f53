/* What poll, select and epoll_wait have in common. */
#pragma once
#include "interpose/fd/wait.h"

/* Sets the call's deadline, unless it has been set. Returns 0, minus EFAULT or minus EINVAL. */
long polling_limit_by_timespec(struct thread *t, uintptr_t address);

/* Returns what `wait.io.limit` is to be, so that a call that need not wait reads no clock. */
static inline nanos polling_limit_by_milliseconds(struct thread *t, int length) {
    if (length == 0) t->call.until = 0;
    return length > 0 ? length * MILLISECOND : 0;
}

/* The whole call, in the kernel. The G's mask is barrow's business, not the M's. */
long polling_leave_to_kernel(struct thread *t, int mask_argument);

/* Waits in the kernel once, by the call of that number, for what the netpoller cannot watch. An
 * epoll instance is named by `fd`. Returns 0 if the caller is to ask again, which is when the G's
 * signals can reach a signalfd. `hidden` is from before it asked. */
long polling_wait_in_kernel(struct thread *t, long number, int fd, uint64_t hidden);

/* Turns what io_wait returns into the call's result. */
static inline long polling_result(long outcome) {
    return outcome == IO_LATE ? 0 : outcome == IO_SIGNALLED ? -EINTR : outcome;
}
