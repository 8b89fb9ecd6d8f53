/* What an exiting thread leaves locked: the kernel's walk of its robust list. */
#include "interpose/futex/futex.h"

enum { ROBUST_LIMIT = 2048 };

/* The lowest bit of an entry says that the lock is a PI one. */
static void mark_owner_dead(struct thread *t, uintptr_t entry, long offset, bool in_progress) {
    uintptr_t word = (entry & ~1UL) + (uintptr_t)offset;
    bool inherits = entry & 1;
    long seen = word % sizeof(uint32_t) ? -EINVAL : program_load(word);
    for (long was = -1; seen != was;) {
        if (seen < 0) return;
        int owner = (int)(seen & FUTEX_TID_MASK);
        if (!owner && in_progress && !inherits) break; /* it unlocked, but had yet to wake */
        if (owner != tid_of(t) && !(t->tid_holds && owner == m_self()->tid)) return;
        was = seen;
        seen =
            program_compare_exchange(word, (uint32_t)was, (was & FUTEX_WAITERS) | FUTEX_OWNER_DIED);
    }
    if (inherits) {
        futex_pi_pass_on_orphan(word);
    } else if (((seen & FUTEX_WAITERS) || in_progress) && !futex_wake(word, 1, ~0U)) {
        sys(SYS_futex, word, FUTEX_WAKE, 1);
    }
}

void futex_release_robust(struct thread *t) {
    struct {
        uintptr_t first;
        long offset;
        uintptr_t in_progress;
    } head;
    if (!t->robust_list || !copy_in(&head, t->robust_list, sizeof head)) return;
    uintptr_t entry = head.first, next = 0;
    for (int left = ROBUST_LIMIT; left && (entry & ~1UL) != t->robust_list; left--, entry = next) {
        bool goes_on = copy_in(&next, entry & ~1UL, sizeof next); /* before another can take it */
        if (entry != head.in_progress) mark_owner_dead(t, entry, head.offset, false);
        if (!goes_on) break;
    }
    if (head.in_progress) mark_owner_dead(t, head.in_progress, head.offset, true);
}
