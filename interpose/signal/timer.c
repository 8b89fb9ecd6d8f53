/* POSIX timers that signal one thread. The kernel knows no G, so they signal sysmon, which passes
 * the signal on. */
#include "interpose/signal/signal.h"
#include "runtime/base/pool.h"

enum { BUCKETS = 256 };

struct thread_timer {
    struct thread_timer *next;
    int id, tid, signal, overrun;
    union sigval value;
};

static struct {
    struct lock lock;
    struct thread_timer *buckets[BUCKETS];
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
        signal_hold(info);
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

/* timer_delete and timer_getoverrun. */
long call_timer_change(struct thread *t) {
    lock(&timers.lock);
    long result = sys(number_of(t), arguments_of(t)[0]);
    struct thread_timer **place = place_of((int)arguments_of(t)[0]), *timer = *place;
    if (timer && number_of(t) == SYS_timer_getoverrun) {
        result = timer->overrun;
    } else if (timer) {
        *place = timer->next;
        memory_give(timer, sizeof *timer);
    }
    unlock(&timers.lock);
    return result;
}
