/* A hash table of words, each with a ring of its waiters by priority and then by arrival. A crowd
 * on one word therefore costs the other words of its bucket nothing. */
#include "interpose/futex/futex.h"
#include "runtime/base/pool.h"

enum { BUCKET_BITS = 15 };

static struct bucket {
    struct lock lock;
    struct futex_waiter *words;
} * buckets PER_PROCESS;

static uint8_t usual_priority PER_PROCESS;

bool futex_start(void) {
    usual_priority = m_priority(0);
    return (buckets = pages_map(sizeof *buckets << BUCKET_BITS));
}

uint8_t futex_priority_of(const struct thread *t) {
    return t->g.record.locks & BARROW_LOCK_SCHEDULING ? PEEK(t->g.priority) : usual_priority;
}

void futex_stop(void) { pages_unmap(buckets, sizeof *buckets << BUCKET_BITS); }

/* Words that are close together have buckets that are, which spares the TLB. */
static struct bucket *bucket_of(uintptr_t word) {
    uintptr_t scattered = (word >> 14) * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS);
    return &buckets[(scattered + (word >> 5)) % (1 << BUCKET_BITS)];
}

static struct futex_waiter **place_of(uintptr_t word) {
    struct futex_waiter **place = &bucket_of(word)->words;
    while (*place && PEEK((*place)->word) != word) place = &(*place)->next_word;
    return place;
}

static void add(struct futex_waiter *waiter) {
    struct futex_waiter **place = place_of(PEEK(waiter->word)), *first = *place;
    if (!first) {
        waiter->next = waiter->previous = *place = waiter;
        waiter->next_word = NULL;
        return;
    }
    struct futex_waiter *after = first;
    if (UNLIKELY(waiter->priority > first->priority)) {
        waiter->next_word = first->next_word;
        *place = waiter;
    } else {
        while (UNLIKELY(after->previous->priority < waiter->priority)) after = after->previous;
    }
    waiter->next = after;
    waiter->previous = after->previous;
    after->previous = waiter->previous->next = waiter;
}

static void take_out(struct futex_waiter **place, struct futex_waiter *waiter) {
    if (waiter->next == waiter) {
        *place = waiter->next_word;
        return;
    }
    waiter->previous->next = waiter->next;
    waiter->next->previous = waiter->previous;
    if (*place != waiter) return;
    waiter->next->next_word = waiter->next_word;
    *place = waiter->next;
}

static long compare(uintptr_t word, uint32_t expected) {
    long value = program_load(word);
    return value < 0 ? value : value == expected ? 0 : -EAGAIN;
}

/* Reading the word may fault, so it is not done under the lock. A waker changes the word and then
 * takes the lock: either it finds this waiter, or the second reading finds the change. */
long futex_enqueue(struct futex_waiter *waiter, uint32_t expected) {
    uintptr_t word = PEEK(waiter->word);
    struct bucket *bucket = bucket_of(word);
    long result = compare(word, expected);
    if (result) return result;
    lock(&bucket->lock);
    add(waiter);
    unlock(&bucket->lock);
    result = compare(word, expected);
    return UNLIKELY(result) && futex_cancel(waiter) ? result : 0;
}

void futex_fault_in(uintptr_t word, bool to_write) {
    long value = program_load(word);
    if (to_write && value >= 0) program_compare_exchange(word, (uint32_t)value, (uint32_t)value);
}

APART bool futex_cancel(struct futex_waiter *waiter) {
    for (;;) {
        uintptr_t word = PEEK(waiter->word);
        struct bucket *bucket = bucket_of(word);
        lock(&bucket->lock);
        bool requeued = PEEK(waiter->word) != word, waits = !PEEK(waiter->woken);
        if (waits && !requeued) take_out(place_of(word), waiter);
        unlock(&bucket->lock);
        if (!requeued) return waits;
    }
}

static void rouse(struct futex_waiter *waiter, bool next) {
    struct thread *t = waiter->thread;
    if (UNLIKELY(waiter->in_kernel)) {
        t->wait.futexes.doorbell = 1;
        sys(SYS_futex, &t->wait.futexes.doorbell, FUTEX_WAKE_PRIVATE, 1);
    }
    RELEASE(waiter->woken, true); /* from here the G may go on, and reuse the waiter */
    (next ? g_wake : g_wake_behind)(&t->g);
}

static long wake_locked(uintptr_t word, int count, uint32_t bitset) {
    struct futex_waiter **place = place_of(word), *next = *place;
    if (!next) return 0;
    long woken = 0;
    for (const struct futex_waiter *last = next->previous; next && woken < count;) {
        struct futex_waiter *waiter = next;
        next = waiter == last ? NULL : waiter->next;
        if (!(waiter->bitset & bitset)) continue;
        take_out(place, waiter);
        rouse(waiter, woken++ == 0);
    }
    return woken;
}

long futex_wake(uintptr_t word, int count, uint32_t bitset) {
    struct bucket *bucket = bucket_of(word);
    lock(&bucket->lock);
    long woken = wake_locked(word, count, bitset);
    unlock(&bucket->lock);
    return woken;
}

static void lock_both(uintptr_t first, uintptr_t second) {
    struct bucket *a = bucket_of(first), *b = bucket_of(second);
    lock(&MIN(a, b)->lock);
    if (a != b) lock(&MAX(a, b)->lock);
}

static void unlock_both(uintptr_t first, uintptr_t second) {
    unlock(&bucket_of(first)->lock);
    if (bucket_of(first) != bucket_of(second)) unlock(&bucket_of(second)->lock);
}

static long move_locked(uintptr_t from, uintptr_t to, int count) {
    struct futex_waiter **place = place_of(from), *next = *place;
    const struct futex_waiter *last = next ? next->previous : NULL;
    long moved = 0;
    for (; next && moved < count; moved++) {
        struct futex_waiter *waiter = next;
        next = waiter == last ? NULL : waiter->next;
        if (from == to) continue;
        take_out(place_of(from), waiter);
        STORE(waiter->word, to);
        add(waiter);
    }
    return moved;
}

long futex_requeue(uintptr_t from, uintptr_t to, int wakes, int moves, const uint32_t *expected) {
    if (wakes < 0 || moves < 0) return -EINVAL;
    if (expected) futex_fault_in(from, false);
    lock_both(from, to);
    long result = expected ? compare(from, *expected) : 0;
    if (result == 0) {
        result = wake_locked(from, wakes, FUTEX_BITSET_MATCH_ANY);
        result += move_locked(from, to, moves);
    }
    unlock_both(from, to);
    return result;
}

/* Returns whether the comparison holds, or minus the errno. */
static long apply(uintptr_t word, uint32_t encoded) {
    uint32_t operation = encoded >> 28 & 7, comparison = encoded >> 24 & 15;
    uint32_t operand = (uint32_t)((int32_t)(encoded << 8) >> 20);
    int32_t against = (int32_t)(encoded << 20) >> 20;
    if (encoded >> 28 & FUTEX_OP_OPARG_SHIFT) operand = 1U << (operand & 31);
    if (operation > FUTEX_OP_XOR) return -ENOSYS;
    long seen = program_load(word);
    uint32_t old;
    do {
        if (seen < 0) return seen;
        old = (uint32_t)seen;
        const uint32_t results[] = {operand, old + operand, old | operand, old & ~operand,
                                    old ^ operand};
        seen = program_compare_exchange(word, old, results[operation]);
    } while (seen != old);
    int32_t was = (int32_t)old;
    const bool holds[] = {was == against, was != against,  (was < against),
                          was <= against, (was > against), was >= against};
    return comparison < COUNT_OF(holds) ? holds[comparison] : -ENOSYS;
}

long futex_wake_op(uintptr_t first, uintptr_t second, const int counts[2], uint32_t operation) {
    futex_fault_in(second, true);
    lock_both(first, second);
    long holds = apply(second, operation), woken = MIN(holds, 0);
    if (holds >= 0) woken += wake_locked(first, MAX(counts[0], 1), FUTEX_BITSET_MATCH_ANY);
    if (holds > 0) woken += wake_locked(second, MAX(counts[1], 1), FUTEX_BITSET_MATCH_ANY);
    unlock_both(first, second);
    return woken;
}
