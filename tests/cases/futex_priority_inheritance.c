/* The raw PI operations keep the owner's tid and the waiters bit in the word, hand the lock
 * straight to a waiter, also one requeued from a plain futex or left by an owner that ended, and
 * refuse misuse. */
#include "scenes.h"

static atomic_int lock, condition;

static long operate(long operation) { return futex(&lock, operation, 0, 0, NULL, 0); }

static long unlock_as_owner(void) {
    CHECK_EQ(lock & FUTEX_TID_MASK, gettid());
    return operate(FUTEX_UNLOCK_PI_PRIVATE);
}

static long take(long unused UNUSED) {
    MUST(operate(FUTEX_LOCK_PI_PRIVATE));
    return unlock_as_owner();
}

static long take_in_time(long ms) {
    struct timespec until = deadline(CLOCK_REALTIME, ms);
    return futex(&lock, FUTEX_LOCK_PI_PRIVATE, 0, (long)&until, NULL, 0);
}

static long take_by_requeue(long unused UNUSED) {
    MUST(futex(&condition, FUTEX_WAIT_REQUEUE_PI_PRIVATE, 0, 0, &lock, 0));
    return unlock_as_owner();
}

static long end_as_owner(long unused UNUSED) {
    MUST(operate(FUTEX_LOCK_PI_PRIVATE));
    AWAIT(lock & FUTEX_WAITERS);
    return 0;
}

static long requeue(void) {
    return MUST(futex(&condition, FUTEX_CMP_REQUEUE_PI_PRIVATE, 1, 9, &lock, 0));
}

int main(void) {
    become_threaded();
    if (OUTCOME(operate(FUTEX_TRYLOCK_PI_PRIVATE)) == -ENOSYS) skip("no PI futexes");
    CHECK_EQ(lock, gettid());
    CHECK_FAILS(operate(FUTEX_LOCK_PI_PRIVATE), EDEADLK);
    CHECK_FAILS(operate(FUTEX_TRYLOCK_PI_PRIVATE), EDEADLK);
    struct errand *waiter = begin(take, 0);
    AWAIT(lock & FUTEX_WAITERS);
    CHECK_EQ(finish(begin(operate, FUTEX_TRYLOCK_PI_PRIVATE)), -EAGAIN);
    CHECK_EQ(finish(begin(operate, FUTEX_UNLOCK_PI_PRIVATE)), -EPERM);
    CHECK_EQ(finish(begin(take_in_time, 10)), -ETIMEDOUT);
    MUST(unlock_as_owner());
    CHECK_EQ(finish(waiter), 0);
    CHECK_EQ(lock, 0);

    waiter = begin(take_by_requeue, 0); /* the lock is free */
    AWAIT(requeue() == 1);
    CHECK_EQ(finish(waiter), 0);
    lock = gettid();
    waiter = begin(take_by_requeue, 0);
    struct errand *other = begin(take_by_requeue, 0);
    long moved = 0;
    AWAIT((moved += requeue()) == 2);
    CHECK(lock & FUTEX_WAITERS && !waiter->done && !other->done);
    MUST(unlock_as_owner());
    CHECK_EQ(finish(waiter) | finish(other), 0);
    CHECK_FAILS(futex(&condition, FUTEX_CMP_REQUEUE_PI_PRIVATE, 2, 1, &lock, 0), EINVAL);
    CHECK_FAILS(futex(&lock, FUTEX_WAIT_REQUEUE_PI_PRIVATE, 0, 0, &lock, 0), EINVAL);

    other = begin(end_as_owner, 0);
    AWAIT(lock);
    MUST(operate(FUTEX_LOCK_PI_PRIVATE));
    MUST(unlock_as_owner());
    finish(other);
    lock = FUTEX_TID_MASK; /* nobody's tid */
    CHECK_FAILS(operate(FUTEX_LOCK_PI_PRIVATE), ESRCH);
    return passed();
}
