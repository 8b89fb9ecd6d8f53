/* Waiters on one futex are woken by real-time priority, and in order of arrival within one. */
#include "check.h"

#include <linux/futex.h>

static const int priorities[] = {0, 2, 1, 3, 2, 0}, wanted[] = {3, 1, 4, 2, 0, 5};
static atomic_int word, waiting, woken, order[COUNT(priorities)];

static void *wait_at(void *index) {
    struct sched_param parameter = {priorities[(long)index]};
    if (parameter.sched_priority && pthread_setschedparam(pthread_self(), SCHED_FIFO, &parameter))
        skip("no SCHED_FIFO");
    waiting++;
    MUST(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL));
    order[woken] = (int)(long)index;
    woken++;
    return NULL;
}

/* A requeue to the same word moves nobody, and counts those who are there. */
static long count_waiters(void) {
    return syscall(SYS_futex, &word, FUTEX_CMP_REQUEUE_PRIVATE, 0, COUNT(priorities), &word, 0);
}

int main(void) {
    pthread_t threads[COUNT(priorities)];
    for (int each = 0; each < COUNT(threads); each++) {
        threads[each] = START(wait_at, each);
        AWAIT(count_waiters() > each);
    }
    for (int each = 0; each < COUNT(threads); each++) {
        CHECK_EQ(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1), 1);
        AWAIT(woken > each);
        CHECK_EQ(order[each], wanted[each]);
    }
    JOIN_ALL(threads);
    return passed();
}
