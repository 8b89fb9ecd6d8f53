/* A thread's signal mask. */
#include "interpose/signal/signal.h"

/* glibc blocks even its own signals for a moment, as while it starts a thread. A signal that comes
 * then may as well have come just before. */
static bool is_glibcs_moment(struct thread *t, uint64_t mask) {
    uintptr_t site = registers_pc(registers_of(t));
    return (mask & SIGNAL_BIT(SIGNAL_CANCEL)) && is_in_glibc(site) &&
           !range_has(interpose.glibc.syscall_function, site) && !PEEK(t->signals.is_addressed);
}

/* What the kernel would have discarded, or killed for, by now may be waiting for the netpoller. */
static APART void follow(struct thread *t, uint64_t mask, enum mask_change change) {
    uint64_t changed = mask ^ PEEK(t->signals.steady_mask);
    signals_follow_mask(t, change);
    if (change == MASK_CHOSEN &&
        (changed & ~mask & ~signals_handled & ~ALWAYS_OPEN & ~PEEK(ms.first->mailbox->open)))
        signals_collect();
}

void signal_mask_set(struct thread *t, uint64_t mask, enum mask_change change) {
    struct thread_signals *signals = &t->signals;
    uint64_t old = PEEK(signals->mask);
    mask &= ~UNBLOCKABLE;
    if (mask == old) return;
    signals->mask = mask;
    if (UNLIKELY(process_signals.refused & ~mask)) process_signals.refused &= mask;
    uint64_t for_process = process_signals.pending;
    if (UNLIKELY((signals->pending.set | for_process) & ~mask)) t->g.attention = true;
    if (UNLIKELY(for_process & mask & ~old)) signals_offer_again(for_process & mask & ~old);
    if ((PEEK(t->g.marks_m) || &t->g == PEEK(gs.first)) &&
        (mask != PEEK(signals->steady_mask) || PEEK(signals->is_addressed)) &&
        !(change == MASK_CHOSEN && is_glibcs_moment(t, mask)))
        follow(t, mask, change);
}

long signal_mask_replace(struct thread *t, uintptr_t set, size_t size) {
    uint64_t mask;
    if (!set) return 0;
    if (size != sizeof mask) return -EINVAL;
    if (!copy_in(&mask, set, size)) return -EFAULT;
    t->signals.usual_mask = t->signals.mask;
    t->signals.mask_is_replaced = true;
    signal_mask_set(t, mask, MASK_PASSING);
    signals_claim_vacant(t);
    return 0;
}

/* If a handler is to run, its frame puts the mask back instead. */
void signal_mask_put_back(struct thread *t) {
    if (t->signals.taken) return;
    t->signals.mask_is_replaced = false;
    signal_mask_set(t, t->signals.usual_mask, MASK_PASSING);
}

/* A signal for the process that an addressed G's M has caught must not end up blocked in that G. */
static COLD bool came_before(struct thread *t, uint64_t old) {
    signals_sort_mailbox(t);
    if (!(t->signals.pending.set & ~old & t->signals.mask)) return false;
    signal_mask_set(t, old, MASK_CHOSEN);
    return true;
}

/* One that was sent before it is blocked is not pending, if it is ignored. */
static void discard_earlier_child_signal(struct thread *t, uint64_t newly_blocked) {
    if (UNLIKELY(newly_blocked & SIGNAL_BIT(SIGCHLD) & ~PEEK(signals_handled)) &&
        !is_glibcs_moment(t, newly_blocked))
        signals_collect_all();
}

WHOLE long call_sigprocmask(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    uint64_t old = PEEK(t->signals.mask), set;
    int how = (int)a[0];
    if (a[3] != sizeof set) return -EINVAL;
    if (a[1]) {
        if (!copy_in(&set, a[1], sizeof set)) return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return -EINVAL;
        uint64_t mask = how == SIG_BLOCK ? old | set : how == SIG_UNBLOCK ? old & ~set : set;
        if (UNLIKELY(PEEK(process_signals.has_children)))
            discard_earlier_child_signal(t, mask & ~old);
        signal_mask_set(t, mask, MASK_CHOSEN);
        if (UNLIKELY(PEEK(t->signals.is_addressed)) && came_before(t, old)) return RESTART_ALWAYS;
    }
    return a[2] && !copy_out(a[2], &old, sizeof old) ? -EFAULT : 0;
}
