/* Waiting for a child. The G asks without waiting, and parks until a SIGCHLD comes. */
#include "interpose/process/process.h"

#include <sys/wait.h>

/* Where no SIGCHLD is sure to come, the G asks again at growing intervals. */
#define SHORTEST_PAUSE (200 * MICROSECOND)
#define LONGEST_PAUSE (100 * MILLISECOND)

static bool is_waitid(const struct thread *t) { return number_of(t) == SYS_waitid; }
static int options_at(const struct thread *t) { return is_waitid(t) ? 3 : 2; }
static unsigned options_of(const struct thread *t) { return arguments_of(t)[options_at(t)]; }

/* The one child whose end is awaited, or else 0. */
static int awaited_child(const struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (options_of(t) & (WSTOPPED | WCONTINUED)) return 0;
    return is_waitid(t) ? (int)a[0] == P_PID ? (int)a[1] : 0 : MAX((int)a[0], 0);
}

static bool is_sure_of_signal(const struct thread *t) {
    struct action action = action_peek(SIGCHLD);
    return action.handler != (uintptr_t)SIG_IGN &&
           !(action.flags & (SA_NOCLDWAIT | SA_NOCLDSTOP)) &&
           !(options_of(t) & (__WCLONE | __WALL)) &&
           !(process_signals.by_file & SIGNAL_BIT(SIGCHLD));
}

/* The child that it found, 0 if none is ready, or minus the errno. waitid with WNOHANG writes to
 * its siginfo in any case, so the program gets only the answer that ends the call. */
static long ask(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    a[options_at(t)] |= WNOHANG;
    if (!is_waitid(t)) return call_at_once(SYS_wait4, a);
    siginfo_t info = {0};
    uintptr_t answer = a[2];
    a[2] = (uintptr_t)&info;
    long result = call_at_once(SYS_waitid, a);
    if (result < 0 || !info.si_pid) return result;
    size_t before = offsetof(siginfo_t, si_code) + sizeof(int), at = offsetof(siginfo_t, si_pid);
    size_t size = offsetof(siginfo_t, si_status) + sizeof(int) - at;
    if (answer && (!copy_out(answer, &info, before) || !copy_out(answer + at, &info.si_pid, size)))
        return -EFAULT;
    return info.si_pid;
}

static bool is_nonblocking_pidfd(const struct thread *t) {
    enum { BY_PIDFD = 3, GET_FLAGS = 3, NONBLOCKING = 04000 };
    const uint64_t *a = arguments_of(t);
    return is_waitid(t) && (int)a[0] == BY_PIDFD && sys(SYS_fcntl, a[1], GET_FLAGS) & NONBLOCKING;
}

static long wait_parked(struct thread *t) {
    if (call_begins(t)) {
        child_waiter_join(t, awaited_child(t));
        t->call.cleanup = child_waiter_leave;
    }
    /* A child that has ended goes before a signal, even its own. */
    bool is_interrupted = signal_interrupts(t);
    long found = ask(t);
    if (found || is_interrupted) return found ?: RESTART_IF_ASKED;
    t->call.progress = MIN(MAX(t->call.progress * 5 / 4, SHORTEST_PAUSE), LONGEST_PAUSE);
    t->call.waited = true;
    g_park(&t->g, BARROW_WAIT_SIGNAL, 0,
           is_sure_of_signal(t) ? NEVER : clock_now() + t->call.progress);
    return CALL_PARKED;
}

/* A locked G has its kernel thread anyway, and may be a tracer. */
long call_wait_for_child(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long result, child = 0;
    if (options_of(t) & WNOHANG || (!t->call.stage && is_nonblocking_pidfd(t))) {
        result = call_at_once(number_of(t), a);
    } else if (!t->call.stage && (t->g.locked_m || t->filter || (options_of(t) & __WNOTHREAD))) {
        result = call_blocking(t, surely_waits(), number_of(t), a);
    } else {
        result = child = wait_parked(t);
        if (result == CALL_PARKED) return result;
        if (is_waitid(t)) result = MIN(result, 0);
    }
    if (t->call.cleanup == child_waiter_leave) {
        child_waiter_leave(t);
        t->call.cleanup = NULL;
        if (result < 0) children_changed(0); /* it may have been woken in another's stead */
    }
    if (result < 0 || (result == 0 && !is_waitid(t))) return result;
    /* Others may have been waiting for the same child. */
    children_changed(is_waitid(t) ? (int)child : (int)result);
    /* The handler of SIGCHLD has run by the time that the wait returns. */
    if (signals_handled & SIGNAL_BIT(SIGCHLD)) signals_collect_all();
    return result;
}
