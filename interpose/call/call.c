#include "interpose/call/call.h"

#include "runtime/core/poke.h"
#include "runtime/sched/pin.h"
#include <fcntl.h>
#include <linux/futex.h>

/* It was broken off before the kernel had seen it, which says nothing of whether it would wait. */
enum { CALL_EVICTED_UNTRIED = CALL_EVICTED - 1 };

#define PIN_RETRY (20 * MILLISECOND)
#define BRIEF_CALL (2 * MILLISECOND)

/* What each call has been seen to do; see runtime/wait/handoff.c. The last is for unknown calls. */
static int16_t sleepiness[CALL_COUNT + 1];

long timespec_copy_in(uintptr_t address, nanos *time) {
    struct timespec given;
    if (!copy_in(&given, address, sizeof given)) return -EFAULT;
    if (given.tv_sec < 0 || (uint64_t)given.tv_nsec >= SECOND) return -EINVAL;
    *time = nanos_of(given);
    return 0;
}

nanos call_time_left(const struct thread *t) {
    if (t->call.until == NEVER || t->call.until == 0) return t->call.until;
    nanos left = t->call.until - clock_read(t->call.clock);
    return MAX(left, 0);
}

long call_wait(struct thread *t, enum barrow_wait reason, uint64_t subject, long if_signalled,
               long if_late) {
    nanos deadline = t->call.until;
    /* A limit that has just been set has not run out, or else its timer will soon say so. */
    if (deadline != NEVER && !t->call.now) {
        nanos left = call_time_left(t);
        if (!left) return if_late;
        if (t->call.clock != CLOCK_MONOTONIC) deadline = nanos_add(clock_now(), left);
    }
    if (signal_interrupts(t)) return if_signalled;
    handoff_cancel(&t->g);
    t->call.waited = true;
    t->call.now = 0;
    g_park(&t->g, reason, subject, deadline);
    return CALL_PARKED;
}

static bool is_interrupted(struct thread *t) {
    if (!t->call.committed) return signal_interrupts(t);
    signals_sort_caught(t);
    return false;
}

static long result_of_interrupted_wait(const struct thread *t) {
    return t->call.never_restarts ? -EINTR : RESTART_IF_ASKED;
}

/* On Linux a file call would be under way, and no signal would fail it. */
COLD long call_await_turn(struct thread *t, const struct lane *lane) {
    bool for_peers = lane->bound == bounds.all;
    if (is_interrupted(t)) {
        t->g.keeps_place = !for_peers;
        return !for_peers ? RESTART_ALWAYS : result_of_interrupted_wait(t);
    }
    t->call.waited |= for_peers;
    g_park(&t->g, BARROW_WAIT_QUEUE, bound_index(lane->bound), NEVER);
    return CALL_PARKED;
}

/* Another thread has locked it to an M, where signals may now be waiting for it. */
static bool is_due_elsewhere(const struct thread *t) {
    const struct m *own = PEEK(t->g.locked_m);
    return own && own != m_self() && PEEK(t->signals.is_addressed) && !t->call.committed &&
           !t->g.detached;
}

long call_in_kernel(struct thread *t, long number, const uint64_t a[6]) {
    struct m *m = m_self();
    long result =
        t->call.waited || t->call.was_broken_off ? result_of_interrupted_wait(t) : RESTART_ALWAYS;
    for (bool has_begun = false; !is_interrupted(t);) {
        /* Only now, since the look for signals may have used up the poke that told of it. */
        if (UNLIKELY(is_due_elsewhere(t))) return RESTART_ALWAYS;
        if (UNLIKELY(poke_was_evicted(m))) return has_begun ? CALL_EVICTED : CALL_EVICTED_UNTRIED;
        m_share_work(m);
        long outcome = interruptible_call(number, a);
        if (outcome != RESTART_ALWAYS) result = outcome;
        has_begun |= outcome != RESTART_ALWAYS;
        if (LIKELY(!m->attention)) break;
        /* One of barrow's own signals must not show. But close has closed, whatever it returns. */
        if (result != RESTART_ALWAYS && result != RESTART_IF_ASKED &&
            (result != -EINTR || number == SYS_close))
            break;
        t->call.was_broken_off |= outcome != RESTART_ALWAYS;
        t->call.never_restarts |= outcome == -EINTR;
    }
    return result;
}

/* Waits that have had no effect when they are interrupted, and count no time from their start. */
static bool may_restart(long number, const uint64_t a[6]) {
    switch (number) {
    case SYS_fcntl: return (int)a[1] == F_SETLKW || (int)a[1] == F_OFD_SETLKW;
    case SYS_futex: return !a[3] || (a[1] & FUTEX_CMD_MASK) != FUTEX_WAIT;
    case SYS_semtimedop:
    case SYS_epoll_pwait2: return !a[3];
    case SYS_epoll_pwait:
    case SYS_epoll_wait: return (int)a[3] < 0;
    case SYS_poll: return (int)a[2] < 0;
    case SYS_ppoll: /* these three count down their own timeouts */
    case SYS_pselect6:
    case SYS_select:
    case SYS_flock:
    case SYS_futex_waitv:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_openat:
    case SYS_semop:
    case SYS_wait4:
    case SYS_waitid: return true;
    default: return false;
    }
}

/* In one piece, since each return after a real call is mispredicted. */
WHOLE long call_blocking(struct thread *t, struct admission admission, long number,
                         const uint64_t a[6]) {
    admission.may_restart |=
        admission.lane->bound == bounds.all && !admission.forced && may_restart(number, a);
    for (;;) {
        if (!handoff_begin(&t->g, admission)) return call_await_turn(t, admission.lane);
        long result = call_in_kernel(t, number, a);
        handoff_end(&t->g);
        if (LIKELY(result != CALL_EVICTED && result != CALL_EVICTED_UNTRIED)) return result;
        t->call.waited = true;
    }
}

long call_briefly(struct thread *t, long number, const uint64_t a[6]) {
    struct admission admission = may_wait(t);
    admission.may_restart = true;
    long result = CALL_EVICTED_UNTRIED;
    for (nanos length = BRIEF_CALL; result == CALL_EVICTED_UNTRIED;
         length = nanos_add(length, length)) {
        if (!handoff_begin(&t->g, admission)) return call_await_turn(t, admission.lane);
        g_evict_at(&t->g, nanos_add(clock_now(), length));
        result = call_in_kernel(t, number, a);
        g_evict_at(&t->g, NEVER);
        handoff_end(&t->g);
    }
    t->call.waited |= result == CALL_EVICTED;
    return result;
}

long call_quick(struct thread *t) { return call_at_once(number_of(t), arguments_of(t)); }

long call_may_wait(struct thread *t) {
    return call_blocking(t, may_wait(t), number_of(t), arguments_of(t));
}

long call_may_sleep(struct thread *t) {
    return call_blocking(t, may_sleep(t), number_of(t), arguments_of(t));
}

struct admission surely_waits(void) {
    return (struct admission){.lane = bound_lane(BARROW_BOUND_PEERS, LANE_OPEN_FILE)};
}

struct admission may_wait(const struct thread *t) {
    struct admission admission = surely_waits();
    admission.sleepiness = &sleepiness[MIN((unsigned long)number_of(t), CALL_COUNT)];
    admission.forced = t->call.tries_only; /* it cannot park in a queue */
    return admission;
}

struct admission may_sleep(const struct thread *t) {
    struct admission admission = may_wait(t);
    admission.lane = bound_lane(BARROW_BOUND_OTHER_FILES, LANE_OPEN_FILE);
    return admission;
}

struct admission releases(const struct thread *t) {
    struct admission admission = may_wait(t);
    admission.forced = true;
    return admission;
}

long call_pin(struct thread *t, enum barrow_lock reason) {
    enum pin_result result = pin_self(&t->g, reason);
    if (result != PIN_LATER) return result == PIN_MOVE ? CALL_MOVES : 0;
    if (signal_interrupts(t)) return RESTART_ALWAYS;
    g_park(&t->g, BARROW_WAIT_QUEUE, BARROW_BOUND_PEERS, clock_now() + PIN_RETRY);
    return CALL_PARKED;
}

static bool wake_if_on_wall_clock(struct g *g, void *unused) {
    (void)unused;
    if (thread_of(g)->call.clock != CLOCK_MONOTONIC) g_wake_behind(g);
    return false;
}

void calls_follow_wall_clock(void) { gs_visit(wake_if_on_wall_clock, NULL); }
