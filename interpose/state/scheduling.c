/* Affinity, niceness, policy and I/O priority. A G is locked while any of them differs from what
 * the Ms have in common. */
#include "interpose/state/state.h"
#include "runtime/base/policy.h"
#include "runtime/sched/pin.h"

#include <linux/ioprio.h>
#include <sched.h>
#include <sys/resource.h>

enum { MOST_CPUS = 8192 };

struct scheduling {
    struct kernel_policy policy;
    long io_priority;
    char cpus[MOST_CPUS / 8];
};

static struct {
    struct lock lock; /* held over a change, so that its M is not unlocked meanwhile */
    uint64_t usual_slice;
} changes PER_PROCESS;

static void read_scheduling(struct scheduling *state, int kernel_tid) {
    *state = (struct scheduling){0};
    sys(SYS_sched_getattr, kernel_tid, &state->policy, sizeof state->policy);
    sys(SYS_sched_getaffinity, kernel_tid, sizeof state->cpus, state->cpus);
    state->io_priority = sys(SYS_ioprio_get, IOPRIO_WHO_PROCESS, kernel_tid);
    /* Only some policies report it above, but all keep it. */
    state->policy.nice = 20 - (int32_t)sys(SYS_getpriority, PRIO_PROCESS, kernel_tid);
}

/* sysmon runs no G, and differs from other Ms only in its short time slice. */
static void read_usual(struct scheduling *state) {
    read_scheduling(state, ms.sysmon->tid);
    if (changes.usual_slice) state->policy.runtime = changes.usual_slice;
}

static bool is_same(const struct scheduling *a, const struct scheduling *b) {
    return !memcmp(a, b, sizeof *a);
}

/* A filter might kill the G for looking. */
static bool may_look(const struct thread *t) {
    return !t->filter && !sandbox_refuses(SYS_sched_getattr) && !sandbox_refuses(SYS_getpriority) &&
           !sandbox_refuses(SYS_ioprio_get);
}

static long change_own(struct thread *t, const uint64_t a[6]) {
    if (!may_look(t)) return thread_change_state(t, BARROW_LOCK_SCHEDULING, a);
    long moving = thread_borrow_m(t);
    if (moving) return moving;
    struct scheduling before, after, usual;
    lock(&changes.lock);
    read_scheduling(&before, 0);
    if (!(t->g.record.locks & BARROW_LOCK_SCHEDULING)) changes.usual_slice = before.policy.runtime;
    long result = call_at_once(number_of(t), a);
    read_scheduling(&after, 0);
    read_usual(&usual);
    if (is_same(&after, &usual))
        pin_release(&t->g, BARROW_LOCK_SCHEDULING);
    else if (!is_same(&after, &before))
        thread_keep_m(t, BARROW_LOCK_SCHEDULING);
    pin_note_priority(tid_of(t));
    unlock(&changes.lock);
    return result;
}

/* Edits the state as the call would. False if that is not plain to see. */
static bool predict(struct scheduling *state, long number, const uint64_t a[6]) {
    struct kernel_policy *policy = &state->policy;
    switch (number) {
    case SYS_setpriority: policy->nice = (int32_t)a[2]; return true;
    case SYS_ioprio_set: state->io_priority = (int)a[2]; return true;
    case SYS_sched_setparam: return copy_in(&policy->priority, a[1], sizeof policy->priority);
    case SYS_sched_setscheduler:
        policy->kind = (uint32_t)a[1];
        policy->flags = 0;
        return copy_in(&policy->priority, a[2], sizeof policy->priority);
    case SYS_sched_setaffinity:
        memset(state->cpus, 0, sizeof state->cpus);
        return copy_in(state->cpus, a[2], MIN((uint32_t)a[1], sizeof state->cpus));
    default: return false;
    }
}

static bool would_change_nothing(const struct thread *t, int tid, const uint64_t a[6]) {
    int kernel_tid = may_look(t) ? tid_in_kernel(tid) : -1;
    if (kernel_tid < 0) return false;
    struct scheduling now, then;
    read_scheduling(&now, kernel_tid);
    then = now;
    return predict(&then, number_of(t), a) && is_same(&now, &then);
}

/* The other G may be on its new M by the time that the call fails, so it stays locked even then. */
static long change_other(struct thread *t, uint64_t a[6], uint64_t *target) {
    int tid = (int)*target;
    if (would_change_nothing(t, tid, a)) return 0;
    const struct thread *other = thread_lock(tid);
    if (other) tid = tid_of(other);
    if (other) thread_unlock(other);
    /* A kernel thread that /proc lists, but that stands for no G, is left as it is. */
    if (!other) return tid < G_TID_FIRST ? 0 : -ESRCH;

    lock(&changes.lock);
    long result = pin_other(tid, BARROW_LOCK_SCHEDULING);
    if (result > 0) {
        *target = (uint64_t)result;
        result = call_at_once(number_of(t), a);
        pin_note_priority(tid);
    }
    unlock(&changes.lock);
    return result;
}

/* Which argument names a thread, or -1 if the call is about a user or a process group. */
static int target_of(const struct thread *t) {
    long number = number_of(t);
    int which = (int)arguments_of(t)[0];
    if (number == SYS_getpriority || number == SYS_setpriority)
        return which == PRIO_PROCESS ? 1 : -1;
    if (number == SYS_ioprio_get || number == SYS_ioprio_set)
        return which == IOPRIO_WHO_PROCESS ? 1 : -1;
    return 0;
}

long call_set_scheduling(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    int target = target_of(t), tid = target < 0 ? -1 : (int)a[target];
    if (tid < 0 || (tid && !tid_is_ours(tid))) return call_quick(t);
    if (tid && tid != tid_of(t)) return change_other(t, a, &a[target]);
    a[target] = 0;
    return change_own(t, a);
}

long call_get_scheduling(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    int target = target_of(t);
    if (target >= 0 && !thread_translate(t, &a[target])) return -ESRCH;
    if (target >= 0 && (int)a[target] == ms.sysmon->tid && m_is_clean(m_self())) a[target] = 0;
    return call_at_once(number_of(t), a);
}
