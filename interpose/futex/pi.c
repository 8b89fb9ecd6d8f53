/* The word holds its owner's tid, and unlocking hands it to the most urgent waiter. Such locks are
 * rare, so one list has all their waiters.
 *
 * The kernel does the inheriting. A real-time waiter finds the thread that it waits for in the end,
 * locks that one to an M, and writes the M's tid in that thread's `pi_proxy`. It then waits for the
 * proxy as for a lock, which raises the M's priority. At its next call here the borrower unlocks
 * the proxy, and its lenders look again. */
#include "interpose/futex/futex.h"
#include "runtime/core/poke.h"
#include "runtime/sched/pin.h"

enum { LONGEST_CHAIN = 1024 };

static struct {
    struct lock lock;
    struct list waiters;
    _Atomic unsigned callers; /* lets an exit skip the lock */
} pi PER_PROCESS;

static struct thread *thread_waiting(struct pi_waiter *waiter) {
    return CONTAINER_OF(waiter, struct thread, wait.pi);
}

static struct pi_waiter *first_waiter(uintptr_t word, bool to_be_requeued) {
    struct pi_waiter *first = NULL;
    FOR_EACH (waiter, &pi.waiters, struct pi_waiter, link)
        if (waiter->word == word && (waiter->requeue_to != 0) == to_be_requeued &&
            (!first || waiter->priority > first->priority))
            first = waiter;
    return first;
}

static struct pi_waiter *waiter_with_tid(int tid) {
    FOR_EACH (waiter, &pi.waiters, struct pi_waiter, link)
        if (tid_of(thread_waiting(waiter)) == tid && !waiter->requeue_to) return waiter;
    return NULL;
}

static int owner_of(uintptr_t word) {
    long value = program_load(word);
    return value < 0 ? 0 : (int)(value & FUTEX_TID_MASK);
}

/* For a change that no borrower will tell them of. */
static void recall_lenders(void) {
    FOR_EACH (waiter, &pi.waiters, struct pi_waiter, link)
        if (waiter->lends_to) poke_g(&thread_waiting(waiter)->g);
}

static void give(struct pi_waiter *waiter) {
    struct g *g = &thread_waiting(waiter)->g, *giver = m_self()->current;
    bool lends_to_another = waiter->lends_to && waiter->lends_to != giver->record.tid;
    list_remove(&pi.waiters, &waiter->link);
    waiter->owns = true;
    (lends_to_another ? poke_g : g_wake)(g);
}

static bool would_deadlock(int tid, int owner) {
    for (int depth = 0; owner && owner != tid && depth < LONGEST_CHAIN; depth++) {
        const struct pi_waiter *waiter = waiter_with_tid(owner);
        owner = waiter ? owner_of(waiter->word) : 0;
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
        if (result == 0)
            give(waiter);
        else if (waiter->priority)
            g_wake(&thread_waiting(waiter)->g); /* to lend it */
    }
    return count;
}

static void leave(struct thread *t) {
    (void)t;
    pi.callers--;
}

/* Returns the proxy of the thread that is to have the waiter's priority, or NULL. */
static _Atomic uint32_t *find_borrower(struct pi_waiter *lender) {
    int tid = owner_of(lender->word), depth = 0;
    for (struct pi_waiter *next; depth++ < LONGEST_CHAIN && (next = waiter_with_tid(tid));) {
        next->priority = MAX(next->priority, lender->priority);
        tid = owner_of(next->word);
    }
    long m_tid = tid ? pin_other(tid, BARROW_LOCK_LENT) : -ESRCH;
    if (m_tid < 0) return NULL;
    struct thread *borrower = thread_lock(tid);
    if (!borrower) return NULL;
    uint32_t nobody = 0;
    atomic_compare_exchange_strong(&borrower->pi_proxy, &nobody, (uint32_t)m_tid);
    thread_unlock(borrower);
    lender->lends_to = tid;
    return &borrower->pi_proxy;
}

/* Waits in the kernel for a while. False if the thread should park instead. */
static COLD bool lend_priority(struct thread *t) {
    struct pi_waiter *waiter = &t->wait.pi;
    lock(&pi.lock);
    _Atomic uint32_t *proxy = waiter->owns || waiter->requeue_to ? NULL : find_borrower(waiter);
    unlock(&pi.lock);
    if (!proxy) return waiter->owns;
    struct timespec until = timespec_of(nanos_add(clock_read(CLOCK_REALTIME), call_time_left(t)));
    uint64_t a[6] = {(uintptr_t)proxy, FUTEX_LOCK_PI_PRIVATE, 0,
                     t->call.until == NEVER ? 0 : (uintptr_t)&until};
    struct admission admission = surely_waits();
    admission.forced = true; /* it has its M */
    handoff_begin(&t->g, admission);
    long result = interruptible_call(SYS_futex, a);
    handoff_end(&t->g);
    if (result == 0) sys(SYS_futex, proxy, FUTEX_UNLOCK_PI_PRIVATE);
    return result == 0 || result == -ETIMEDOUT || result == RESTART_ALWAYS ||
           result == RESTART_IF_ASKED;
}

static long keep_waiting(struct thread *t) {
    struct pi_waiter *waiter = &t->wait.pi;
    long result;
    do {
        if (waiter->owns) return 0;
        result = call_wait(t, BARROW_WAIT_FUTEX, waiter->word, RESTART_ALWAYS, -ETIMEDOUT);
    } while (result == CALL_PARKED && PEEK(t->g.priority) && PEEK(t->g.locked_m) == m_self() &&
             lend_priority(t));
    if (result == CALL_PARKED) return result;
    lock(&pi.lock);
    if (waiter->owns)
        result = 0;
    else
        list_remove(&pi.waiters, &waiter->link);
    recall_lenders();
    unlock(&pi.lock);
    bool was_requeued = waiter->word != arguments_of(t)[0];
    return result == RESTART_ALWAYS && was_requeued ? -EAGAIN : result;
}

static long join(struct thread *t, uintptr_t word, uintptr_t requeue_to) {
    t->wait.pi = (struct pi_waiter){
        .word = word, .requeue_to = requeue_to, .priority = futex_priority_of(t)};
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
    bool requeues = operation == FUTEX_WAIT_REQUEUE_PI || operation == FUTEX_CMP_REQUEUE_PI;
    futex_fault_in(arguments_of(t)[0], !requeues);
    if (requeues) futex_fault_in(arguments_of(t)[4], true);
    lock(&pi.lock);
    bool has_borrowed = t->g.record.locks & BARROW_LOCK_LENT;
    if (has_borrowed && PEEK(t->g.locked_m) != m_self()) {
        unlock(&pi.lock);
        return CALL_MOVES; /* only that M can unlock the proxy */
    }
    pi.callers++;
    t->call.cleanup = leave;
    long result = operate(t, operation);
    if (has_borrowed) pin_release(&t->g, BARROW_LOCK_LENT);
    unlock(&pi.lock);
    /* Only now, since it may be preempted at once. */
    if (has_borrowed) sys(SYS_futex, &t->pi_proxy, FUTEX_UNLOCK_PI_PRIVATE);
    return result == CALL_PARKED ? keep_waiting(t) : result;
}

void futex_release_pi(struct thread *t) {
    atomic_thread_fence(
        memory_order_seq_cst); /* a caller counts itself, then looks for the owner */
    if (!pi.callers) return;
    lock(&pi.lock);
    recall_lenders();
    for (struct link *link = pi.waiters.first; link;) {
        const struct pi_waiter *waiter = CONTAINER_OF(link, struct pi_waiter, link);
        bool passed =
            !waiter->requeue_to && pass_on(waiter->word, tid_of(t), FUTEX_OWNER_DIED) == 0;
        link = passed ? pi.waiters.first : link->next;
    }
    unlock(&pi.lock);
}

void futex_pi_pass_on_orphan(uintptr_t word) {
    lock(&pi.lock);
    if (first_waiter(word, false)) pass_on(word, 0, FUTEX_OWNER_DIED);
    unlock(&pi.lock);
}
