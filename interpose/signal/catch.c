/* What the kernel delivers to an M. The handler may have interrupted anything, so it only puts the
 * signal in a mailbox: the M's if its G is to sort it, or else one that sysmon empties. */
#include "interpose/signal/desk.h"
#include "interpose/signal/signal.h"
#include "interpose/task/rseq.h"
#include "runtime/core/poke.h"
#include "runtime/core/wake.h"

static struct mailbox strays PER_PROCESS;

static void mailbox_put(struct mailbox *box, const siginfo_t *info) {
    for (uint64_t claimed = box->claimed; ~claimed;) {
        int slot = __builtin_ctzl(~claimed);
        if (!atomic_compare_exchange_weak(&box->claimed, &claimed, claimed | 1UL << slot)) continue;
        box->info[slot] = *info;
        box->filled |= 1UL << slot;
        return;
    }
}

static bool mailbox_take(struct mailbox *box, siginfo_t *info) {
    for (uint64_t filled = box->filled; filled;) {
        int slot = __builtin_ctzl(filled);
        if (!atomic_compare_exchange_weak(&box->filled, &filled, filled & (filled - 1))) continue;
        *info = box->info[slot];
        box->claimed &= ~(1UL << slot);
        return true;
    }
    return false;
}

bool signal_is_fault(const siginfo_t *info) {
    return (SIGNAL_BIT(info->si_signo) & FAULTS) && info->si_code > 0 &&
           !(info->si_signo == SIGBUS && info->si_code == BUS_MCEERR_AO);
}

/* At RLIMIT_SIGPENDING the kernel still delivers a tgkill, but forgets who sent it. */
bool signal_is_barrows(const siginfo_t *info) {
    if (info->si_code == SI_QUEUE) return info->si_errno == DESK_KNOCK;
    return info->si_code == SI_TKILL ? info->si_pid == runtime.pid
                                     : info->si_code == SI_USER && !info->si_pid && !info->si_uid;
}

bool interpose_recover(const siginfo_t *info, ucontext_t *context) {
    uintptr_t pc = context_pc(&context->uc_mcontext);
    if (!signal_is_fault(info) || pc < (uintptr_t)program_access_begin ||
        pc >= (uintptr_t)program_access_end)
        return false;
    context_set_pc(&context->uc_mcontext, (uintptr_t)program_access_failed);
    return true;
}

static bool is_from_cpu_time(const siginfo_t *info) {
    return (SIGNAL_BIT(info->si_signo) & FROM_CPU_TIME) &&
           (info->si_code == SI_KERNEL || info->si_code == SI_TIMER);
}

static bool is_from_own_call(const siginfo_t *info) {
    return (SIGNAL_BIT(info->si_signo) & FROM_CALLS) && info->si_code == SI_USER &&
           info->si_pid == runtime.pid;
}

static void leave_for_sysmon(const siginfo_t *info) {
    mailbox_put(&strays, info);
    sysmon_wake();
}

/* Until the mailbox is sorted the kernel keeps any more, or a queue of them would overflow it. */
static void mute(struct mailbox *box, int signal, ucontext_t *context) {
    if (SIGNAL_BIT(signal) & ALWAYS_OPEN) return;
    context->uc_sigmask.__val[0] |= SIGNAL_BIT(signal);
    box->muted = true;
}

static void keep(struct m *m, const siginfo_t *info, ucontext_t *context) {
    struct thread *t = thread_of(m->current);
    struct mailbox *box = m->mailbox;
    bool is_own = signal_is_fault(info) || is_from_cpu_time(info) || is_from_own_call(info);
    bool was_listened_for = !(SIGNAL_BIT(info->si_signo) & ALWAYS_OPEN);
    if (t && signal_is_fault(info)) t->signals.fault = context_fault_detail(&context->uc_mcontext);
    if (!box->addressee && !(t && (is_own || (was_listened_for && PEEK(t->g.marks_m))))) {
        mute(box, info->si_signo, context);
        leave_for_sysmon(info);
        return;
    }
    bool was_empty = !box->claimed;
    if (!was_empty) mute(box, info->si_signo, context);
    mailbox_put(box, info);
    /* Signal 0 asks sysmon to wake that G. */
    if (!t && was_empty) leave_for_sysmon(&(siginfo_t){.si_code = box->addressee});
}

void interpose_catch(struct m *m, const siginfo_t *info, ucontext_t *context) {
    bool is_poke = info->si_signo == POKE_SIGNAL;
    if (is_poke) poke_received(m);
    if (is_poke && m == ms.first && !m->current) {
        stand_in_answer(context);
        signals_note_pending_on_first_m();
    }
    if (!is_poke || !signal_is_barrows(info)) keep(m, info, context);
    if (++m->mailbox->caught % STORM_UNIT == 0) signals_note_storm();
    m->attention = true;
    uintptr_t pc = context_pc(&context->uc_mcontext);
    if (pc >= (uintptr_t)interruptible_begin && pc <= (uintptr_t)interruptible_syscall)
        context_set_pc(&context->uc_mcontext, (uintptr_t)interruptible_stopped);
}

static void wake_addressee(int tid) {
    struct g *g = g_lock(tid);
    if (!g) return;
    g_unlock(g);
    poke_g(g);
}

void signals_sort_strays(void) {
    for (siginfo_t info; mailbox_take(&strays, &info);) {
        if (!info.si_signo)
            wake_addressee(info.si_code);
        else if (info.si_code != SI_TKILL || signal_send(runtime.pid, &info) < 0)
            signal_hold(&info, 0);
    }
}

static bool is_for_thread(const struct thread *t, const siginfo_t *info) {
    uint64_t bit = SIGNAL_BIT(info->si_signo), accepted = bit & ~PEEK(t->signals.mask);
    if (info->si_code == SI_TKILL || is_from_own_call(info)) return true;
    if (is_from_cpu_time(info)) return accepted;
    return m_self()->mailbox->addressee && info->si_signo != SIGCHLD &&
           (accepted || !(bit & ALWAYS_OPEN));
}

static void sort(struct thread *t) {
    struct m *m = m_self();
    m->attention = false;
    atomic_signal_fence(memory_order_seq_cst);
    for (siginfo_t info; mailbox_take(m->mailbox, &info);) {
        if (signal_is_fault(&info))
            signal_force(t, &info);
        else if (!is_for_thread(t, &info) || signal_send(tid_of(t), &info) == -ESRCH)
            signal_hold(&info, 0);
    }
    if (UNLIKELY(PEEK(strays.filled))) signals_sort_strays();
}

APART void signals_sort_mailbox(struct thread *t) {
    struct m *m = m_self();
    sort(t);
    if (!PEEK(t->g.marks_m) && m != ms.first) return;
    rseq_attach(t);
    signals_listen(t);
    if (!m->mailbox->filled) return;
    sort(t);
    if (m->mailbox->muted) m->attention = true;
}

void signals_put_down(struct g *g) {
    rseq_detach(thread_of(g));
    signals_stop_listening();
    if (m_self()->mailbox->filled) sort(thread_of(g));
}
