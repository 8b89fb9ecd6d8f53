/* What the kernel delivers to an M. The handler may have interrupted anything, so it only puts the
 * signal in a mailbox: the M's if it is for the current G, or else one that sysmon empties. */
#include "interpose/signal/signal.h"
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

static bool is_for_current_g(const siginfo_t *info) {
    uint64_t bit = SIGNAL_BIT(info->si_signo);
    return signal_is_fault(info) || (bit & FROM_CPU_TIME) ||
           ((bit & FROM_CALLS) && info->si_code == SI_USER && info->si_pid == runtime.pid);
}

void interpose_catch(struct m *m, const siginfo_t *info, ucontext_t *context) {
    struct thread *t = thread_of(m->current);
    if (info->si_signo == POKE_SIGNAL) poke_received(m);
    if (t && is_for_current_g(info)) {
        t->signals.fault = context_fault_detail(&context->uc_mcontext);
        mailbox_put(m->mailbox, info);
    } else if (info->si_signo != POKE_SIGNAL || !signal_is_barrows(info)) {
        mailbox_put(&strays, info);
        sysmon_wake();
    }
    m->attention = true;
    uintptr_t pc = context_pc(&context->uc_mcontext);
    if (pc >= (uintptr_t)interruptible_begin && pc <= (uintptr_t)interruptible_syscall)
        context_set_pc(&context->uc_mcontext, (uintptr_t)interruptible_stopped);
}

void signals_sort_strays(void) {
    for (siginfo_t info; mailbox_take(&strays, &info);)
        if (info.si_code != SI_TKILL || signal_send(runtime.pid, &info) < 0) signal_hold(&info);
}

COLD void signals_sort_mailbox(struct thread *t) {
    struct m *m = m_self();
    m->attention = false;
    atomic_signal_fence(memory_order_seq_cst);
    for (siginfo_t info; mailbox_take(m->mailbox, &info);) {
        if (signal_is_fault(&info))
            signal_force(t, &info);
        else if (SIGNAL_BIT(info.si_signo) & FROM_CPU_TIME & PEEK(t->signals.mask))
            signal_hold(&info);
        else
            signal_send(tid_of(t), &info);
    }
    signals_sort_strays();
}
