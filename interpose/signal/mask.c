/* A thread's signal mask. */
#include "interpose/signal/signal.h"

#define GLIBCS_OWN (SIGNAL_BIT(SIGNAL_CANCEL) | SIGNAL_BIT(SIGNAL_SET_ID))

void signal_mask_set(struct thread *t, uint64_t mask) {
    struct thread_signals *signals = &t->signals;
    uint64_t old = PEEK(signals->mask);
    mask &= ~UNBLOCKABLE;
    if (mask == old) return;
    signals->mask = mask;
    uint64_t for_process = process_signals.pending;
    if (UNLIKELY((signals->pending.set | for_process) & ~mask)) t->g.attention = true;
    /* It may have been offered one that it now refuses. Or it may know of one that the netpoller
     * has yet to notice, and expect the handler to have run when this returns. */
    if (UNLIKELY(for_process & mask & ~old) ||
        (signals->may_have_heard && (old & ~mask & PEEK(signals_handled) & ~GLIBCS_OWN)))
        signals_collect();
    signals->may_have_heard = false;
}

long signal_mask_replace(struct thread *t, uintptr_t set, size_t size) {
    uint64_t mask;
    if (!set) return 0;
    if (size != sizeof mask) return -EINVAL;
    if (!copy_in(&mask, set, size)) return -EFAULT;
    t->signals.usual_mask = t->signals.mask;
    t->signals.mask_is_replaced = true;
    signal_mask_set(t, mask);
    return 0;
}

/* If a handler is to run, its frame puts the mask back instead. */
void signal_mask_put_back(struct thread *t) {
    if (t->signals.taken) return;
    t->signals.mask_is_replaced = false;
    signal_mask_set(t, t->signals.usual_mask);
}

WHOLE long call_sigprocmask(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    uint64_t old = PEEK(t->signals.mask), set;
    int how = (int)a[0];
    if (a[3] != sizeof set) return -EINVAL;
    if (a[1]) {
        if (!copy_in(&set, a[1], sizeof set)) return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return -EINVAL;
        signal_mask_set(t, how == SIG_BLOCK ? old | set : how == SIG_UNBLOCK ? old & ~set : set);
    }
    return a[2] && !copy_out(a[2], &old, sizeof old) ? -EFAULT : 0;
}
