/* Waiting for signals, and sending them. */
#include "interpose/fd/fd.h"
#include "interpose/process/process.h"
#include "interpose/state/credentials.h"
#include "interpose/task/tcb.h"

long call_sigpending(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (a[1] > sizeof(uint64_t)) return -EINVAL;
    signals_sort_mailbox(t);
    uint64_t set = (signals_collect_all() | t->signals.pending.set) & t->signals.mask;
    return copy_out(a[0], &set, a[1]) ? 0 : -EFAULT;
}

long call_pause(struct thread *t) { return call_wait(t, BARROW_WAIT_SIGNAL, 0, -EINTR, 0); }

long call_sigsuspend(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (!a[0]) return -EFAULT;
    long error = call_begins(t) ? signal_mask_replace(t, a[0], a[1]) : 0;
    return error ? error : call_pause(t);
}

/* Only the kernel can wait for what is aimed at an addressed G's M. Returns 0 to be asked again. */
static long await_in_kernel(struct thread *t, uint64_t set, siginfo_t *info) {
    if (signal_interrupts(t)) return -EINTR;
    if ((t->signals.pending.set | process_signals.pending) & set) return 0;
    nanos left = call_time_left(t);
    struct timespec length = timespec_of(left);
    struct admission admission = surely_waits();
    if (!handoff_begin(&t->g, admission))
        return call_await_turn(t, admission.lane) == CALL_PARKED ? CALL_PARKED : -EINTR;
    set &= ~ALWAYS_OPEN;
    uint64_t a[6] = {(uintptr_t)&set, (uintptr_t)info, left == NEVER ? 0 : (uintptr_t)&length,
                     sizeof set};
    long result = PEEK(t->g.attention) ? 0 : interruptible_call(SYS_rt_sigtimedwait, a);
    handoff_end(&t->g);
    if (result > 0) signal_note_taken(info);
    return result > 0 || result == -EAGAIN ? result : 0;
}

static long await_signal(struct thread *t, uint64_t set, siginfo_t *info) {
    signals_sort_caught(t);
    if (signal_dequeue(t, set, info)) return info->si_signo;
    if (!t->call.cleanup) {
        /* The netpoller may have yet to notice one. */
        if (set & SIGNAL_BIT(SIGCHLD)) signals_collect_all();
        if (!(set & SIGNAL_BIT(SIGCHLD)) && signal_take_from_kernel(set & ~ALWAYS_OPEN, info))
            return info->si_signo;
        signals_note_awaited(t, set);
        signals_await(t, set);
        t->call.cleanup = signals_stop_awaiting;
        return 0;
    }
    return PEEK(t->signals.is_addressed) && PEEK(t->g.locked_m) == m_self()
               ? await_in_kernel(t, set, info)
               : call_wait(t, BARROW_WAIT_SIGNAL, 0, -EINTR, -EAGAIN);
}

/* `progress` is the set. */
long call_sigtimedwait(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (call_begins(t)) {
        uint64_t set;
        nanos length = NEVER;
        if (a[3] != sizeof set) return -EINVAL;
        if (!copy_in(&set, a[0], sizeof set)) return -EFAULT;
        long error = a[2] ? timespec_copy_in(a[2], &length) : 0;
        if (error) return error;
        if (a[2]) call_limit_after(t, length);
        t->call.progress = (long)(set & ~UNBLOCKABLE);
    }
    siginfo_t info;
    long result;
    while (!(result = await_signal(t, (uint64_t)t->call.progress, &info))) {
    }
    return result > 0 && a[1] && !copy_out(a[1], &info, sizeof info) ? -EFAULT : result;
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
    if (set & SIGNAL_BIT(SIGCHLD)) children_changed(-1);
    if (PEEK(t->signals.is_addressed)) signals_listen(t);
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
    tid = tcb_tid_meant(t, tid);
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

/* Any M might catch one that is always open. One that a G will take at once need not go through the
 * kernel, unless sending it has effects or it could overtake an earlier one. */
static bool stays_in_process(int signal, bool names_thread) {
    if (signal < 1 || signal > SIGNALS) return false;
    uint64_t bit = SIGNAL_BIT(signal);
    if (bit & ALWAYS_OPEN) return true;
    if (!(bit & signals_handled) || opposites_of(signal) || (bit & process_signals.pending))
        return false;
    return names_thread || (signal_has_listener(signal) && !(bit & process_signals.by_file));
}

/* Also rt_sigqueueinfo and pidfd_send_signal. A thread's id stands for its process, and that thread
 * is preferred. */
long call_kill(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    long number = number_of(t);
    int signal = (int)a[1], target = (int)a[0];
    bool to_self = number != SYS_pidfd_send_signal &&
                   (target == runtime.pid || (target >= G_TID_FIRST && tid_in_kernel(target) > 0));
    if (to_self && stays_in_process(signal, target != runtime.pid)) {
        siginfo_t info = sent_by_process(signal, SI_USER);
        long error =
            number == SYS_kill ? 0 : copy_in_info(&info, a[2], signal, target == tid_of(t));
        return error ? error : signal_hold(&info, target == runtime.pid ? 0 : target);
    }
    if (to_self) a[0] = (uint64_t)(target == tid_of(t) ? m_self()->tid : runtime.pid);
    long result = call_at_once(number, a);
    if (result == 0 && to_self && opposites_of(signal)) signals_discard(opposites_of(signal));
    if (result == 0 && signal && (to_self || target <= 0 || number == SYS_pidfd_send_signal))
        signals_collect();
    return result;
}
