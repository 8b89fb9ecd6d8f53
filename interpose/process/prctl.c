/* prctl and arch_prctl. An option that is not named here reads state, or sets the process's. */
#include "interpose/process/process.h"
#include "interpose/state/credentials.h"
#include "interpose/state/state.h"
#include "runtime/core/poke.h"

#include <sys/prctl.h>

/* Newer than some systems' headers. */
enum { SET_MDWE = 65 };

enum { NAME_SIZE = 16 };

static long set_name(struct thread *t) {
    char name[NAME_SIZE];
    long length = program_copy_string(name, arguments_of(t)[1], sizeof name - 1);
    if (length < 0) return length;
    thread_name_set(tid_of(t), name, (size_t)length);
    return 0;
}

static long get_name(struct thread *t) {
    char name[NAME_SIZE] = {0};
    thread_name_get(tid_of(t), name);
    return copy_out(arguments_of(t)[1], name, sizeof name) ? 0 : -EFAULT;
}

/* Slack only lets a timer be late, so remembering it is enough. */
static long set_timer_slack(struct thread *t) {
    t->timer_slack = arguments_of(t)[1];
    return 0;
}

static long get_timer_slack(struct thread *t) {
    return t->timer_slack ? (long)t->timer_slack : call_quick(t);
}

static long get_tid_address(struct thread *t) {
    return copy_out(arguments_of(t)[1], &t->tid_word, sizeof t->tid_word) ? 0 : -EFAULT;
}

/* The first M lasts as long as the process. */
static long on_first_m(struct thread *t) {
    return remote_call(ms.first, SYS_prctl, arguments_of(t));
}

static long change_privilege(struct thread *t) { return credentials_change(t, arguments_of(t)); }

static long change_unless_set(struct thread *t, int getter) {
    const uint64_t *a = arguments_of(t);
    bool is_set = !t->filter && (long)a[1] == sys(SYS_prctl, getter);
    return is_set ? call_quick(t) : change_privilege(t);
}

static long change_bounding_set(struct thread *t) {
    bool is_dropped = !t->filter && sys(SYS_prctl, PR_CAPBSET_READ, arguments_of(t)[1]) <= 0;
    return is_dropped ? call_quick(t) : change_privilege(t);
}

static long core_scheduling(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    int tid = (int)a[2];
    bool is_ours = !tid || tid_is_ours(tid);
    if (a[1] != PR_SCHED_CORE_GET && a[3] == PR_SCHED_CORE_SCOPE_THREAD && is_ours) {
        long kernel_tid = thread_reserve_m(t, tid);
        if (kernel_tid < 0) return kernel_tid;
    }
    if (!thread_translate(t, &a[2])) return -ESRCH;
    if (a[1] == PR_SCHED_CORE_SHARE_FROM || a[1] == PR_SCHED_CORE_SHARE_TO)
        return thread_change_state(t, BARROW_LOCK_STATE, a);
    return call_at_once(SYS_prctl, a);
}

static long deny_write_execute(struct thread *t) {
    if (arguments_of(t)[1]) interpose.stop_patching();
    return call_quick(t);
}

long call_prctl(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    switch ((int)a[0]) {
    case PR_SET_NAME: return set_name(t);
    case PR_GET_NAME: return get_name(t);
    case PR_SET_TIMERSLACK: return set_timer_slack(t);
    case PR_GET_TIMERSLACK: return get_timer_slack(t);
    case PR_GET_TID_ADDRESS: return get_tid_address(t);
    case PR_SET_PDEATHSIG:
    case PR_GET_PDEATHSIG: return on_first_m(t);
    case PR_SET_SECCOMP: return seccomp_prctl(t);
    case PR_SET_NO_NEW_PRIVS: return change_unless_set(t, PR_GET_NO_NEW_PRIVS);
    case PR_SET_KEEPCAPS: return change_unless_set(t, PR_GET_KEEPCAPS);
    case PR_SET_SECUREBITS: return change_unless_set(t, PR_GET_SECUREBITS);
    case PR_CAPBSET_DROP: return change_bounding_set(t);
    case PR_CAP_AMBIENT: return a[1] == PR_CAP_AMBIENT_IS_SET ? call_quick(t) : change_privilege(t);
    case PR_MCE_KILL:
    case PR_SET_IO_FLUSHER:
    case PR_SET_SPECULATION_CTRL: return call_change_state(t);
    case PR_SCHED_CORE: return core_scheduling(t);
    case SET_MDWE: return deny_write_execute(t);
    /* barrow needs the time-stamp counter and dispatch for itself. */
    case PR_SET_TSC: return a[1] == PR_TSC_ENABLE ? call_quick(t) : -EINVAL;
    case PR_SET_SYSCALL_USER_DISPATCH: return -EINVAL;
    default: return call_quick(t);
    }
}

long call_arch_prctl(struct thread *t) {
    long result;
    switch (arch_prctl_answer(arguments_of(t), &result)) {
    case ARCH_PRCTL_ANSWERED: return result;
    case ARCH_PRCTL_CHANGES_STATE: return call_change_state(t);
    default: return call_quick(t);
    }
}
