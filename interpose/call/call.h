/* interpose/call: what handlers have in common: deadlines, parking, and making the real call with
 * the P handed off. It uses interpose/signal and below, and knows no particular system call.
 *
 * A handler never blocks its M except through call_blocking or call_in_kernel, and never holds a
 * lock when it parks. It is called again from the top after each wake-up, even one for no reason,
 * so it keeps its progress in the thread. */
#pragma once
#include "interpose/arch/program.h"
#include "interpose/signal/signal.h"
#include "runtime/wait/handoff.h"

/* True the first time that a handler asks. */
static inline bool call_begins(struct thread *t) {
    if (t->call.stage) return false;
    t->call.stage = 1;
    return true;
}

/* Returns 0, minus EFAULT or minus EINVAL. */
long timespec_copy_in(uintptr_t address, nanos *time);

static inline void call_limit_at(struct thread *t, clockid_t clock, nanos time) {
    t->call.clock = (uint8_t)clock;
    t->call.until = time;
}

static inline void call_limit_after(struct thread *t, nanos length) {
    t->call.now = length ? clock_now() : 0;
    call_limit_at(t, CLOCK_MONOTONIC, nanos_add(t->call.now, length));
}

/* 0 once the call's time is up; NEVER if it has no limit. */
nanos call_time_left(const struct thread *t);

/* Parks, unless the time is up or a handler is to run: then it returns the result given for that.
 */
long call_wait(struct thread *t, enum barrow_wait reason, uint64_t subject, long if_signalled,
               long if_late);

/* A real call that cannot block. */
static inline long call_at_once(long number, const uint64_t a[6]) {
    return sys6(number, (long)a[0], (long)a[1], (long)a[2], (long)a[3], (long)a[4], (long)a[5]);
}

/* A real call that may block: it waits for its turn, and lets its P go. */
long call_blocking(struct thread *t, struct admission admission, long number, const uint64_t a[6]);

/* Its middle, for a caller that has begun the hand-off itself. */
long call_in_kernel(struct thread *t, long number, const uint64_t a[6]);

/* A real call that is broken off soon, if it turns out to wait. It then returns how much it has
 * done, or CALL_EVICTED. */
long call_briefly(struct thread *t, long number, const uint64_t a[6]);

enum { CALL_EVICTED = CALL_JUMPED - 1 };

/* For a G that handoff_begin has queued. */
long call_await_turn(struct thread *t, const struct lane *lane);

/* Admissions for calls that wait for another party: surely, perhaps, and though they release. */
struct admission surely_waits(void);
struct admission may_wait(const struct thread *t);
struct admission releases(const struct thread *t);

/* For one that waits only for the kernel. It must not queue behind those, and no signal fails it.
 */
struct admission may_sleep(const struct thread *t);

/* Locks the G for the reason. Returns 0 once it runs on its own M, or else what to return. */
long call_pin(struct thread *t, enum barrow_lock reason);

/* Wakes the Gs whose deadlines are on a clock that has been set. */
void calls_follow_wall_clock(void);

/* An array of the call's arguments, to change. */
#define COPY_ARGUMENTS(name, t)                                                                    \
    uint64_t name[6];                                                                              \
    memcpy(name, arguments_of(t), sizeof(name))

/* The handlers that calls.def names. */
handler call_quick, call_may_wait, call_may_sleep;
