/* POSIX timers that signal one thread. The kernel knows no G, so they signal sysmon, which passes
 * the signal on. A call that disarms one waits for sysmon, so that no signal follows it. */
#include "interpose/signal/signal.h"
#include "runtime/base/pool.h"
#include "runtime/base/sandbox.h"
#include "runtime/core/wake.h"

#include <linux/futex.h>

enum { BUCKETS = 256 };

struct thread_timer {
    struct thread_timer *next;
    int id, tid, signal, overrun;
    bool is_armed; /* by the last timer_settime */
    union sigval value;
};

static struct {
    struct lock lock;
    struct thread_timer *buckets[BUCKETS];
    _Atomic uint32_t flushes_asked, flushes_done;
} timers PER_PROCESS;

static struct thread_timer **place_of(int id) {
    struct thread_timer **place = &timers.buckets[(unsigned)id % BUCKETS];
    while (*place && (*place)->id != id) place = &(*place)->next;
    return place;
}

void timer_signal_forward(const siginfo_t *info) {
    siginfo_t meant = *info;
    lock(&timers.lock);
    const struct thread_timer *timer = *place_of(info->si_timerid);
    int tid = timer ? timer->tid : 0;
    if (timer) {
        meant.si_signo = timer->signal;
        meant.si_value = timer->value;
    }
    unlock(&timers.lock);
    if (tid)
        signal_send(tid, &meant);
    else if (info->si_value.sival_ptr != &timers) /* else it has just been deleted */
        signal_hold(info, 0);
}

void timers_answer_flush(void) {
    uint32_t asked = timers.flushes_asked;
    if (asked == PEEK(timers.flushes_done)) return;
    for (siginfo_t info; signal_take_from_kernel(SIGNAL_BIT(SYSMON_SIGNAL), &info);) {
        if (info.si_code == SI_TIMER)
            timer_signal_forward(&info);
        else if (!signal_is_barrows(&info))
            signal_hold(&info, 0);
    }
    timers.flushes_done = asked;
    sys(SYS_futex, &timers.flushes_done, FUTEX_WAKE_PRIVATE, INT32_MAX);
    if (timers.flushes_asked != asked) timers_answer_flush(); /* its wake-up may have been taken */
}

static void flush(void) {
    struct timespec patience = timespec_of(10 * MILLISECOND);
    uint32_t asked = ++timers.flushes_asked;
    for (uint32_t done; (int32_t)((done = timers.flushes_done) - asked) < 0;) {
        sysmon_wake();
        sys(SYS_futex, &timers.flushes_done, FUTEX_WAIT_PRIVATE, done, &patience);
    }
}

void timer_signal_taken(const siginfo_t *info) {
    lock(&timers.lock);
    struct thread_timer *timer = *place_of(info->si_timerid);
    if (timer) timer->overrun = info->si_overrun;
    unlock(&timers.lock);
}

long timer_create_for_thread(clockid_t clock, struct sigevent event, uintptr_t id_address) {
    int tid = event._sigev_un._tid;
    if (!tid_is_ours(tid) || tid_in_kernel(tid) < 0 || event.sigev_signo < 1 ||
        event.sigev_signo > SIGNALS)
        return -EINVAL;
    struct thread_timer *timer = memory_take(sizeof *timer);
    if (!timer) return -EAGAIN;
    *timer =
        (struct thread_timer){.tid = tid, .signal = event.sigev_signo, .value = event.sigev_value};
    event.sigev_signo = SYSMON_SIGNAL;
    event.sigev_value.sival_ptr = &timers;
    event._sigev_un._tid = ms.sysmon->tid;
    long result = sys(SYS_timer_create, clock, &event, id_address);
    if (result < 0) {
        memory_give(timer, sizeof *timer);
        return result;
    }
    timer->id = (int)program_load(id_address);
    lock(&timers.lock);
    *place_of(timer->id) = timer;
    unlock(&timers.lock);
    return 0;
}

/* The kernel may drop a signal that sysmon has yet to take, so there is a flush before too. */
static long disarm(struct thread *t, bool is_armed) {
    const uint64_t *a = arguments_of(t);
    struct itimerspec left = {0};
    if (is_armed && sandbox_allows(SYS_timer_gettime) && sys(SYS_timer_gettime, a[0], &left) == 0 &&
        !nanos_of(left.it_value))
        flush();
    bool is_far_off = nanos_of(left.it_value) > SECOND && !nanos_of(left.it_interval);
    long result = sys(number_of(t), a[0], a[1], a[2], a[3]);
    if (is_armed && !is_far_off) flush();
    return result;
}

static void forget(int id) {
    lock(&timers.lock);
    struct thread_timer **place = place_of(id), *timer = *place;
    if (timer) *place = timer->next;
    unlock(&timers.lock);
    if (timer) memory_give(timer, sizeof *timer);
}

/* timer_settime, timer_delete and timer_getoverrun. */
long call_timer_change(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct itimerspec wanted = {0};
    bool sets = number_of(t) == SYS_timer_settime && copy_in(&wanted, a[2], sizeof wanted);
    lock(&timers.lock);
    struct thread_timer *timer = *place_of((int)a[0]);
    struct thread_timer seen = timer ? *timer : (struct thread_timer){0};
    if (timer && sets) timer->is_armed = nanos_of(wanted.it_value) != 0;
    unlock(&timers.lock);
    if (!timer) return sys(number_of(t), a[0], a[1], a[2], a[3]);
    if (number_of(t) == SYS_timer_getoverrun) return seen.overrun;
    long result = disarm(t, seen.is_armed);
    if (number_of(t) == SYS_timer_delete && result == 0) forget((int)a[0]);
    return result;
}
