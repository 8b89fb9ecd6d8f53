/* Sleeping, yielding, timers, and each thread's CPU time. */
#include "interpose/call/call.h"
#include "interpose/process/process.h"
#include "interpose/state/state.h"
#include "interpose/task/clock_id.h"
#include "runtime/core/cpu_time.h"
#include "runtime/sched/schedule.h"

#include <sys/resource.h>

/* -1 if there is no such thread. */
static nanos cpu_time_by_tid(int tid) {
    struct g *current = m_self()->current;
    if (tid == current->record.tid) return cpu_time_of(current);
    struct thread *t = thread_lock(tid);
    nanos time = t ? cpu_time_of(&t->g) : -1;
    if (t) thread_unlock(t);
    return time;
}

static long report_time_left(uintptr_t address, nanos left) {
    struct timespec time = timespec_of(left);
    return address && !copy_out(address, &time, sizeof time) ? -EFAULT : -EINTR;
}

static long sleep_on(struct thread *t, clockid_t clock, bool absolute, const uint64_t times[2]) {
    if (call_begins(t)) {
        nanos time;
        long error = timespec_copy_in(times[0], &time);
        if (error) return error;
        if (absolute)
            call_limit_at(t, clock, time);
        else if (time == 0)
            return call_sched_yield(t); /* on Linux, too, this lets others run */
        else
            call_limit_after(t, time);
    }
    long result = call_wait(t, BARROW_WAIT_SLEEP, 0, -EINTR, 0);
    return result == -EINTR && !absolute ? report_time_left(times[1], call_time_left(t)) : result;
}

/* A thread uses CPU time no faster than time passes, so what is left is always safe to sleep. */
static long sleep_on_thread(struct thread *t, int tid, bool absolute, const uint64_t times[2]) {
    nanos used = cpu_time_by_tid(tid);
    if (call_begins(t)) {
        long error = timespec_copy_in(times[0], &t->call.progress);
        if (error) return error;
        if (used < 0 || tid == tid_of(t)) return -EINVAL;
        if (!absolute) t->call.progress = nanos_add(used, t->call.progress);
    }
    nanos left = t->call.progress - used;
    if (left <= 0) return 0;
    call_limit_after(t, MAX(left, MILLISECOND));
    long result = call_wait(t, BARROW_WAIT_SLEEP, 0, -EINTR, RESTART_ALWAYS);
    return result == -EINTR && !absolute ? report_time_left(times[1], left) : result;
}

long call_nanosleep(struct thread *t) {
    return sleep_on(t, CLOCK_MONOTONIC, false, arguments_of(t));
}

long call_clock_nanosleep(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    clockid_t clock = (clockid_t)a[0];
    bool absolute = a[1] & TIMER_ABSTIME;
    if (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME ||
        clock == CLOCK_TAI)
        return sleep_on(t, clock, absolute, a + 2);
    int tid = clock < 0 ? clock_thread(t, clock) : 0;
    if (tid) return sleep_on_thread(t, tid, absolute, a + 2);
    return call_blocking(t, surely_waits(), SYS_clock_nanosleep, a);
}

long call_sched_yield(struct thread *t) {
    (void)t;
    return schedule_has_others(m_self()) ? CALL_YIELDS : sys(SYS_sched_yield);
}

/* Also clock_getres. */
long call_clock_gettime(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int tid = clock_thread(t, (clockid_t)a[0]);
    if (!tid) return call_at_once(number_of(t), a);
    nanos used = cpu_time_by_tid(tid);
    if (used < 0) return -EINVAL;
    if (number_of(t) == SYS_clock_getres)
        return sys(SYS_clock_getres, CLOCK_THREAD_CPUTIME_ID, a[1]);
    struct timespec time = timespec_of(used);
    return copy_out(a[1], &time, sizeof time) ? 0 : -EFAULT;
}

/* The counts of faults and switches are the process's, which never go back as an M's could. */
long call_getrusage(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if ((int)a[0] != RUSAGE_THREAD) return call_at_once(SYS_getrusage, a);
    struct rusage usage = {0};
    sys(SYS_getrusage, RUSAGE_SELF, &usage);
    nanos used = cpu_time_of(&t->g);
    usage.ru_utime = (struct timeval){used / SECOND, used % SECOND / MICROSECOND};
    usage.ru_stime = (struct timeval){0};
    return copy_out(a[1], &usage, sizeof usage) ? 0 : -EFAULT;
}

/* Only a kernel thread's CPU time can drive a timer, so that G gets one to itself. */
long call_timer_create(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    clockid_t clock = (clockid_t)a[0];
    struct sigevent event = {0};
    if (a[1] && !copy_in(&event, a[1], sizeof event)) return -EFAULT;
    int tid = clock_thread(t, clock);
    if (tid) {
        long m_tid = thread_reserve_m(t, tid);
        if (m_tid < 0) return m_tid == -ESRCH ? -EINVAL : m_tid;
        clock = clock_id_of_thread((int)m_tid);
    }
    if (event.sigev_notify == SIGEV_THREAD_ID) return timer_create_for_thread(clock, event, a[2]);
    return sys(SYS_timer_create, clock, a[1], a[2]);
}
