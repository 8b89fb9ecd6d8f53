/* The word holds its owner's tid, and unlocking hands it to the first waiter. Gs have no priorities
 * to inherit. Such locks are rare, so one list has all their waiters. */
#include "interpose/futex/futex.h"

enum { LONGEST_CHAIN = 1024, ROBUST_LIMIT = 2048 };

static struct {
    struct lock lock;
    struct list waiters;
    _Atomic unsigned callers; /* lets an exit skip the lock */
} pi PER_PROCESS;

static struct thread *thread_waiting(struct pi_waiter *waiter) {
    return CONTAINER_OF(waiter, struct thread, wait.pi);
}

static struct pi_waiter *first_waiter(uintptr_t word, bool to_be_requeued) {
    FOR_EACH (waiter, &pi.waiters, struct pi_waiter, link)
        if (waiter->word == word && (waiter->requeue_to != 0) == to_be_requeued) return waiter;
    return NULL;
}

static void give(struct pi_waiter *waiter) {
    list_remove(&pi.waiters, &waiter->link);
    waiter->owns = true;
    g_wake(&thread_waiting(waiter)->g);
}

static bool would_deadlock(int tid, int owner) {
    for (int depth = 0; owner && owner != tid && depth < LONGEST_CHAIN; depth++) {
        long next = 0;
        FOR_EACH (waiter, &pi.waiters, struct pi_waiter, link)
            if (tid_of(thread_waiting(waiter)) == owner && !waiter->requeue_to)
                next = program_load(waiter->word);
        owner = next < 0 ? 0 : (int)(next & FUTEX_TID_MASK);
    }
    return owner == tid;
}

/* Returns 0 if `tid` now owns the word, or minus EAGAIN once it is marked as having waiters. */
static long acquire_for(int tid, uintptr_t word) {
    for (;;) {
        long seen = program_load(word);
        if (seen < 0) return seen;
        uint32_t value = (uint32_t)seen, wanted = value | FUTEX_WAITERS;
        int owner = (int)(value & FUTEX_TID_MASK);
        if (owner == tid) return -EDEADLK;
        bool is_free = !owner && !first_waiter(word, false);
        if (is_free) wanted = (value & FUTEX_OWNER_DIED) | (uint32_t)tid;
        long was = program_compare_exchange(word, value, wanted);
        if (was < 0) return was;
        if (was != seen) continue;
        if (is_free) return 0;
        if (!owner || first_waiter(word, false) || (tid_is_ours(owner) && tid_in_kernel(owner) > 0))
            return would_deadlock(tid, owner) ? -EDEADLK : -EAGAIN;
        if (program_load(word) == wanted) return -ESRCH;
    }
}

static long pass_on(uintptr_t word, int owner, uint32_t mark) {
    struct pi_waiter *next = first_waiter(word, false);
    uint32_t wanted = next ? mark | FUTEX_WAITERS | (uint32_t)tid_of(thread_waiting(next)) : mark;
    long seen = program_load(word);
    for (long was = -1; seen != was;) {
        if (seen < 0) return seen;
        if ((seen & FUTEX_TID_MASK) != owner) return -EPERM;
        was = seen;
        seen = program_compare_exchange(word, (uint32_t)was, wanted);
    }
    if (next) give(next);
    return 0;
}

static long requeue(uintptr_t from, uintptr_t to, int moves) {
    long count = 0;
    for (struct pi_waiter *waiter; count <= moves && (waiter = first_waiter(from, true)); count++) {
        if (waiter->requeue_to != to) return -EINVAL;
        long result = acquire_for(tid_of(thread_waiting(waiter)), to);
        if (result != 0 && result != -EAGAIN) return count ? count : result;
        waiter->word = to;
        waiter->requeue_to = 0;
        if (result == 0) give(waiter);
    }
    return count;
}

static void leave(struct thread *t) {
    (void)t;
    pi.callers--;
}

static long keep_waiting(struct thread *t) {
    struct pi_waiter *waiter = &t->wait.pi;
    if (waiter->owns) return 0;
    long result = call_wait(t, BARROW_WAIT_FUTEX, waiter->word, RESTART_ALWAYS, -ETIMEDOUT);
    if (result == CALL_PARKED) return result;
    lock(&pi.lock);
    if (waiter->owns)
        result = 0;
    else
        list_remove(&pi.waiters, &waiter->link);
    unlock(&pi.lock);
    bool was_requeued = waiter->word != arguments_of(t)[0];
    return result == RESTART_ALWAYS && was_requeued ? -EAGAIN : result;
}

static long join(struct thread *t, uintptr_t word, uintptr_t requeue_to) {
    t->wait.pi = (struct pi_waiter){.word = word, .requeue_to = requeue_to};
    list_append(&pi.waiters, &t->wait.pi.link);
    t->call.handler = keep_waiting;
    return CALL_PARKED;
}

static long operate(struct thread *t, int operation) {
    const uint64_t *a = arguments_of(t);
    if (operation == FUTEX_UNLOCK_PI) return pass_on(a[0], tid_of(t), 0);
    if (operation != FUTEX_WAIT_REQUEUE_PI && operation != FUTEX_CMP_REQUEUE_PI) {
        long result = acquire_for(tid_of(t), a[0]);
        return result == -EAGAIN && operation != FUTEX_TRYLOCK_PI ? join(t, a[0], 0) : result;
    }
    bool waits = operation == FUTEX_WAIT_REQUEUE_PI;
    if (a[0] == a[4] || (!waits && ((int)a[2] != 1 || (int)a[3] < 0))) return -EINVAL;
    long value = program_load(a[0]);
    if (value != (uint32_t)a[waits ? 2 : 5]) return value < 0 ? value : -EAGAIN;
    return waits ? join(t, a[0], a[4]) : requeue(a[0], a[4], (int)a[3]);
}

long futex_pi_call(struct thread *t, int operation) {
    pi.callers++;
    t->call.cleanup = leave;
    lock(&pi.lock);
    long result = operate(t, operation);
    unlock(&pi.lock);
    return result == CALL_PARKED ? keep_waiting(t) : result;
}

void futex_release_pi(struct thread *t) {
    atomic_thread_fence(
        memory_order_seq_cst); /* a caller counts itself, then looks for the owner */
    if (!pi.callers) return;
    lock(&pi.lock);
    for (struct link *link = pi.waiters.first; link;) {
        const struct pi_waiter *waiter = CONTAINER_OF(link, struct pi_waiter, link);
        bool passed =
            !waiter->requeue_to && pass_on(waiter->word, tid_of(t), FUTEX_OWNER_DIED) == 0;
        link = passed ? pi.waiters.first : link->next;
    }
    unlock(&pi.lock);
}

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
        lock(&pi.lock);
        if (first_waiter(word, false)) pass_on(word, 0, FUTEX_OWNER_DIED);
        unlock(&pi.lock);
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
