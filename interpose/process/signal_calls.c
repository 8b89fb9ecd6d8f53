/* Waiting for signals, and sending them. */
#include "interpose/fd/fd.h"
#include "interpose/process/process.h"
#include "interpose/state/credentials.h"

long call_sigpending(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (a[1] > sizeof(uint64_t)) return -EINVAL;
    signals_sort_mailbox(t);
    signals_collect();
    uint64_t set = (t->signals.pending.set | process_signals.pending) & t->signals.mask;
    return copy_out(a[0], &set, a[1]) ? 0 : -EFAULT;
}

long call_pause(struct thread *t) { return call_wait(t, BARROW_WAIT_SIGNAL, 0, -EINTR, 0); }

long call_sigsuspend(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (!a[0]) return -EFAULT;
    long error = call_begins(t) ? signal_mask_replace(t, a[0], a[1]) : 0;
    return error ? error : call_pause(t);
}

static void stop_awaiting(struct thread *t) {
    uint64_t awaited = atomic_exchange(&t->signals.awaited, 0);
    if (t->signals.pending.set & ~t->signals.mask) t->g.attention = true;
    if (process_signals.pending & awaited) signals_collect(); /* another G may wait too */
}

long call_sigtimedwait(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (call_begins(t)) {
        uint64_t set;
        nanos length = NEVER;
        if (a[3] != sizeof set) return -EINVAL;
        if (!copy_in(&set, a[0], sizeof set)) return -EFAULT;
        long error = a[2] ? timespec_copy_in(a[2], &length) : 0;
        if (error) return error;
        call_limit_after(t, length);
        t->signals.awaited = set & ~UNBLOCKABLE;
        t->call.cleanup = stop_awaiting;
        signals_sort_mailbox(t);
        signals_collect();
    }
    siginfo_t info;
    if (!signal_dequeue(t, t->signals.awaited, &info))
        return call_wait(t, BARROW_WAIT_SIGNAL, 0, -EINTR, -EAGAIN);
    return a[1] && !copy_out(a[1], &info, sizeof info) ? -EFAULT : info.si_signo;
}

/* A signalfd must not read a poke, which is why it cannot have that signal. */
long call_signalfd(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    uint64_t set;
    if (a[2] != sizeof set) return -EINVAL;
    if (!copy_in(&set, a[1], sizeof set)) return -EFAULT;
    set &= ~SIGNAL_BIT(POKE_SIGNAL);
    a[1] = (uintptr_t)&set;
    long fd = call_at_once(number_of(t), a);
    if (fd >= 0) process_signals.by_file |= set;
    return (int)a[0] == -1 ? descriptor_created(t, fd) : fd;
}

static siginfo_t sent_by_process(int signal, int code) {
    siginfo_t info = {.si_signo = signal, .si_code = code};
    info.si_pid = runtime.pid;
    info.si_uid = (uid_t)sys(SYS_getuid);
    return info;
}

/* Sending SIGCONT discards pending stops, and a stop discards SIGCONT. */
static uint64_t opposites_of(int signal) {
    if (signal == SIGCONT) return STOPS;
    return signal > 0 && signal <= SIGNALS && SIGNAL_BIT(signal) & STOPS ? SIGNAL_BIT(SIGCONT) : 0;
}

static long send_to_thread(struct thread *t, int tid, const siginfo_t *info) {
    int signal = info->si_signo;
    if (signal < 0 || signal > SIGNALS) return -EINVAL;
    if (signal == SIGKILL || signal == SIGSTOP)
        return tid_in_kernel(tid) < 0 ? -ESRCH : sys(SYS_tkill, m_self()->tid, signal);
    uint64_t opposites = opposites_of(signal);
    if (opposites) {
        while (sys(SYS_rt_sigtimedwait, &opposites, NULL, &(struct timespec){0}, sizeof opposites) >
               0) {
        }
        signals_discard(opposites);
    }
    if (signal == SIGNAL_SET_ID) credentials_round_begins(t);
    return signal_send(tid, info);
}

long call_tkill(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    bool names_process = number_of(t) == SYS_tgkill;
    int tid = (int)a[names_process];
    if (tid <= 0 || !(names_process ? (int)a[0] == runtime.pid : tid_is_ours(tid)))
        return call_at_once(number_of(t), a);
    siginfo_t info = sent_by_process((int)a[names_process + 1], SI_TKILL);
    return send_to_thread(t, tid, &info);
}

/* The kernel's own origins may be claimed only towards oneself. */
static long copy_in_info(siginfo_t *info, uintptr_t address, int signal, bool to_self) {
    enum { KEPT_BY_KERNEL = 48 };
    *info = (siginfo_t){0};
    if (!copy_in(info, address, KEPT_BY_KERNEL)) return -EFAULT;
    info->si_signo = signal;
    return (info->si_code >= 0 || info->si_code == SI_TKILL) && !to_self ? -EPERM : 0;
}

long call_tgsigqueueinfo(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int tid = (int)a[1];
    if ((int)a[0] != runtime.pid || tid <= 0) return call_at_once(number_of(t), a);
    siginfo_t info;
    long error = copy_in_info(&info, a[3], (int)a[2], tid == tid_of(t));
    return error ? error : send_to_thread(t, tid, &info);
}

/* Also rt_sigqueueinfo and pidfd_send_signal. A signal that the caller is to take is delivered
 * before the call returns, so one that any M might catch does not go through the kernel. */
long call_kill(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    long number = number_of(t);
    int signal = (int)a[1], target = (int)a[0];
    bool to_self = number != SYS_pidfd_send_signal &&
                   (target == runtime.pid || (target >= G_TID_FIRST && tid_in_kernel(target) > 0));
    if (to_self && signal > 0 && signal <= SIGNALS && (SIGNAL_BIT(signal) & ALWAYS_OPEN)) {
        siginfo_t info = sent_by_process(signal, SI_USER);
        long error =
            number == SYS_kill ? 0 : copy_in_info(&info, a[2], signal, target == tid_of(t));
        return error ? error : signal_hold(&info);
    }
    if (to_self) a[0] = (uint64_t)(target == tid_of(t) ? m_self()->tid : runtime.pid);
    long result = call_at_once(number, a);
    if (result == 0 && to_self && opposites_of(signal)) signals_discard(opposites_of(signal));
    if (result == 0 && signal) signals_collect();
    return result;
}

/* The handler of SIGCHLD has run by the time that a wait returns. */
long call_wait_for_child(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    bool hangs = !(a[number_of(t) == SYS_wait4 ? 2 : 3] & 1 /* WNOHANG */);
    long result =
        hangs ? call_blocking(t, surely_waits(), number_of(t), a) : call_at_once(number_of(t), a);
    if (result >= 0 && (signals_handled & SIGNAL_BIT(SIGCHLD))) signals_collect();
    return result;
}
