#include "interpose/futex/futex.h"

#include "interpose/memory/shared_memory.h"
#include "interpose/task/tcb.h"
#include "runtime/base/pool.h"

enum { SIZE_32 = 2, WAITV_MOST = 128 };
enum { IN_TABLE, WATCHING, IN_KERNEL };

#define SHARER_PATIENCE (5 * MILLISECOND)

static _Atomic unsigned kernel_waiters PER_PROCESS;

static long check_word(uintptr_t word) {
    return word % sizeof(uint32_t) ? -EINVAL : word >> 56 ? -EFAULT : 0;
}

static void futex_waiter_set(struct futex_waiter *waiter, struct thread *t, uintptr_t word,
                             uint32_t bitset) {
    STORE(waiter->word, word);
    STORE(waiter->woken, false);
    waiter->thread = t;
    waiter->bitset = bitset;
    waiter->priority = futex_priority_of(t);
    waiter->in_kernel = false;
}

static APART long wait_in_kernel(struct thread *t, long number, const uint64_t a[6]) {
    kernel_waiters++;
    long result = call_blocking(t, surely_waits(), number, a);
    kernel_waiters--;
    return result;
}

void futex_wake_one(uintptr_t word) {
    if (futex_wake(word, 1, FUTEX_BITSET_MATCH_ANY) == 0 && kernel_waiters)
        sys(SYS_futex, word, FUTEX_WAKE, 1);
}

/* A child that shares the memory may hold the lock, and its wake-up goes to the kernel. So the G
 * looks at the word now and then. `progress` holds the value that it waits on. */
static COLD long watch_word(struct thread *t) {
    struct futex_waiter *waiter = &t->wait.futex;
    t->call.stage = code_guard.sharers ? WATCHING : IN_TABLE;
    if (program_load(PEEK(waiter->word)) != t->call.progress) {
        futex_cancel(waiter);
        return 0;
    }
    if (t->call.stage == WATCHING)
        t->g.deadline = MIN(t->g.deadline, clock_now() + SHARER_PATIENCE);
    return CALL_PARKED;
}

static long keep_waiting(struct thread *t) {
    struct futex_waiter *waiter = &t->wait.futex;
    if (t->call.stage == IN_KERNEL) return wait_in_kernel(t, number_of(t), arguments_of(t));
    if (ACQUIRE(waiter->woken)) return 0;
    long result = call_wait(t, BARROW_WAIT_FUTEX, PEEK(waiter->word),
                            t->call.until == NEVER ? RESTART_IF_ASKED : -EINTR, -ETIMEDOUT);
    if (result != CALL_PARKED) return futex_cancel(waiter) ? result : 0;
    return UNLIKELY(PEEK(code_guard.sharers) || t->call.stage == WATCHING) ? watch_word(t) : result;
}

static long wait(struct thread *t, uintptr_t word, uint32_t value, uint32_t bitset, bool private) {
    long error = bitset ? check_word(word) : -EINVAL;
    if (error) return error;
    t->call.handler = keep_waiting;
    if (!private && !tcb_is_join_word(word, value)) {
        long seen = program_load(word);
        if (seen != value) return seen < 0 ? seen : -EAGAIN;
        if (memory_is_shared(word)) {
            t->call.stage = IN_KERNEL;
            return keep_waiting(t);
        }
    }
    futex_waiter_set(&t->wait.futex, t, word, bitset);
    error = futex_enqueue(&t->wait.futex, value);
    t->call.progress = value;
    return error ? error : keep_waiting(t);
}

static long wake(struct thread *t, uintptr_t word, int count, uint32_t bitset, bool private) {
    long error = bitset ? check_word(word) : -EINVAL;
    if (error) return error;
    count = MAX(count, 1);
    long woken = futex_wake(word, count, bitset);
    /* A child that shares the memory waits in the kernel, as does a G whose word was shared. */
    bool has_others = PEEK(code_guard.sharers) || (!private && kernel_waiters);
    if (LIKELY(woken == count || (!has_others && (private || woken)))) return woken;
    if (!has_others && !memory_is_shared(word)) return MIN(program_load(word), 0);
    COPY_ARGUMENTS(a, t);
    a[2] = (uint64_t)(count - woken);
    long more = call_at_once(number_of(t), a);
    return woken ? woken + MAX(more, 0) : more;
}

static bool wake_if_in_table(struct g *g, void *unused) {
    (void)unused;
    if (thread_of(g)->call.handler == keep_waiting) g_wake_behind(g);
    return false;
}

void futex_note_sharer(void) {
    lock(&gs.lock);
    gs_visit(wake_if_in_table, NULL);
    unlock(&gs.lock);
}

static long limit_at(struct thread *t, uintptr_t timeout, clockid_t clock) {
    if (!timeout) return 0;
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME) return -EINVAL;
    t->call.clock = (uint8_t)clock;
    return timespec_copy_in(timeout, &t->call.until);
}

static long with_two_words(struct thread *t, int operation, bool private) {
    const uint64_t *a = arguments_of(t);
    long error = check_word(a[0]) ?: check_word(a[4]);
    if (error) return error;
    if (!private && (memory_is_shared(a[0]) || memory_is_shared(a[4])))
        return call_at_once(SYS_futex, a);
    uint32_t last = (uint32_t)a[5];
    if (operation == FUTEX_WAKE_OP)
        return futex_wake_op(a[0], a[4], (int[]){(int)a[2], (int)a[3]}, last);
    return futex_requeue(a[0], a[4], (int)a[2], (int)a[3],
                         operation == FUTEX_REQUEUE ? NULL : &last);
}

/* No handler ends the wait for a PI lock. glibc would take EINTR to mean that it has the lock. */
static long futex_in_kernel(struct thread *t) {
    long result = wait_in_kernel(t, SYS_futex, arguments_of(t));
    return result == RESTART_IF_ASKED ? RESTART_ALWAYS : result;
}

static long with_inheritance(struct thread *t, int operation, bool private, clockid_t clock) {
    const uint64_t *a = arguments_of(t);
    bool requeues = operation == FUTEX_WAIT_REQUEUE_PI || operation == FUTEX_CMP_REQUEUE_PI;
    bool waits = operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
                 operation == FUTEX_WAIT_REQUEUE_PI;
    long error = waits ? limit_at(t, a[3], operation == FUTEX_LOCK_PI ? CLOCK_REALTIME : clock) : 0;
    error = error ?: check_word(a[0]) ?: requeues ? check_word(a[4]) : 0;
    if (error) return error;
    if (private || !memory_is_shared(a[0])) return futex_pi_call(t, operation);
    if (!waits) return call_at_once(SYS_futex, a);
    t->call.handler = futex_in_kernel;
    return futex_in_kernel(t);
}

static APART long any_operation(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int operation = (int)a[1] & FUTEX_CMD_MASK;
    bool private = a[1] & FUTEX_PRIVATE_FLAG;
    clockid_t clock = a[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    if (clock == CLOCK_REALTIME && operation != FUTEX_WAIT_BITSET &&
        operation != FUTEX_WAIT_REQUEUE_PI && operation != FUTEX_LOCK_PI2)
        return -ENOSYS;
    switch (operation) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET: {
        long error = limit_at(t, a[3], clock);
        if (error) return error;
        if (a[3] && operation == FUTEX_WAIT) call_limit_after(t, t->call.until);
        return wait(t, a[0], (uint32_t)a[2], operation == FUTEX_WAIT ? ~0U : (uint32_t)a[5],
                    private);
    }
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake(t, a[0], (int)a[2], operation == FUTEX_WAKE ? ~0U : (uint32_t)a[5], private);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
    case FUTEX_WAKE_OP: return with_two_words(t, operation, private);
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
    case FUTEX_UNLOCK_PI:
    case FUTEX_WAIT_REQUEUE_PI:
    case FUTEX_CMP_REQUEUE_PI: return with_inheritance(t, operation, private, clock);
    default: return -ENOSYS;
    }
}

/* Every contended mutex and condition variable makes these three. */
WHOLE long call_futex(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int operation = (int)a[1];
    if (operation == FUTEX_WAKE_PRIVATE) return wake(t, a[0], (int)a[2], ~0U, true);
    bool is_plain_wait = operation == FUTEX_WAIT_PRIVATE;
    if (a[3] || !(is_plain_wait || operation == (FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME)))
        return any_operation(t);
    return wait(t, a[0], (uint32_t)a[2], is_plain_wait ? ~0U : (uint32_t)a[5], true);
}

/* The newer calls, which describe each word by size and flags. */

static bool is_plain(uint64_t flags, uint64_t value) {
    return (flags & ~(uint64_t)FUTEX_PRIVATE_FLAG) == SIZE_32 && value <= UINT32_MAX;
}

long call_futex_wake(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (!is_plain((uint32_t)a[3], a[1])) return -EINVAL;
    if ((int)a[2] == 0 && a[1]) return check_word(a[0]);
    return wake(t, a[0], (int)a[2], (uint32_t)a[1], a[3] & FUTEX_PRIVATE_FLAG);
}

long call_futex_wait(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (!is_plain((uint32_t)a[3], a[1] | a[2])) return -EINVAL;
    return limit_at(t, a[4], (clockid_t)a[5])
               ?: wait(t, a[0], (uint32_t)a[1], (uint32_t)a[2], a[3] & FUTEX_PRIVATE_FLAG);
}

static long copy_in_words(struct futex_waitv *words, uintptr_t address, size_t count) {
    if (!address || count < 1 || count > WAITV_MOST) return -EINVAL;
    if (!copy_in(words, address, count * sizeof *words)) return -EFAULT;
    for (size_t i = 0; i < count; i++) {
        if (!is_plain(words[i].flags, words[i].val) || words[i].__reserved) return -EINVAL;
        if (check_word(words[i].uaddr)) return check_word(words[i].uaddr);
    }
    return 0;
}

static bool is_shared(const struct futex_waitv *word) {
    return !(word->flags & FUTEX_PRIVATE_FLAG) && memory_is_shared(word->uaddr);
}

long call_futex_requeue(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct futex_waitv words[2];
    long error = (uint32_t)a[1] ? -EINVAL : copy_in_words(words, a[0], 2);
    if (error) return error;
    if (is_shared(&words[0]) || is_shared(&words[1])) return call_at_once(number_of(t), a);
    uint32_t expected = (uint32_t)words[0].val;
    return futex_requeue(words[0].uaddr, words[1].uaddr, (int)a[2], (int)a[3], &expected);
}

/* Returns the index of a word that was woken, or else `result`. */
static long leave_all(struct thread *t, long result) {
    struct futex_waiter *each = t->wait.futexes.each;
    size_t count = (uint32_t)arguments_of(t)[1];
    for (size_t i = 0; i < count; i++)
        if (each[i].thread && !futex_cancel(&each[i])) result = (long)i;
    memory_give(each, count * sizeof *each);
    return result;
}

static long keep_waiting_for_any(struct thread *t) {
    const struct futex_waiter *each = t->wait.futexes.each;
    for (uint32_t i = 0; i < (uint32_t)arguments_of(t)[1]; i++)
        if (ACQUIRE(each[i].woken)) return leave_all(t, i);
    long result = call_wait(t, BARROW_WAIT_FUTEX, each[0].word, RESTART_IF_ASKED, -ETIMEDOUT);
    return result == CALL_PARKED ? result : leave_all(t, result);
}

/* If any word is shared, the kernel waits for those, and for a doorbell in place of the rest. */
long call_futex_waitv(struct thread *t) {
    COPY_ARGUMENTS(a, t);
    struct futex_waitv words[WAITV_MOST];
    size_t count = (uint32_t)a[1];
    long result = (uint32_t)a[2] ? -EINVAL : copy_in_words(words, a[0], count);
    result = result ?: limit_at(t, a[3], (clockid_t)a[4]);
    if (result) return result;
    struct futex_waiter *each = memory_take(count * sizeof *each);
    if (!each) return -ENOMEM;
    memset(each, 0, count * sizeof *each);
    t->wait.futexes.each = each;
    t->wait.futexes.doorbell = 0;
    bool any_shared = false;
    for (size_t i = 0; i < count; i++) any_shared |= is_shared(&words[i]);
    for (size_t i = 0; i < count && !result; i++) {
        if (is_shared(&words[i])) continue;
        futex_waiter_set(&each[i], t, words[i].uaddr, ~0U);
        each[i].in_kernel = any_shared;
        result = futex_enqueue(&each[i], (uint32_t)words[i].val);
        if (result) each[i].thread = NULL;
        words[i] = (struct futex_waitv){.uaddr = (uintptr_t)&t->wait.futexes.doorbell,
                                        .flags = SIZE_32 | FUTEX_PRIVATE_FLAG};
    }
    if (result) return leave_all(t, result);
    if (!any_shared) {
        t->call.handler = keep_waiting_for_any;
        return keep_waiting_for_any(t);
    }
    a[0] = (uintptr_t)words;
    struct admission admission = surely_waits();
    admission.forced = true; /* it is in the table, where a wake-up would not end a turn's wait */
    return leave_all(t, call_blocking(t, admission, SYS_futex_waitv, a));
}
