/* A futex wake takes waiters in arrival order, as many as asked and only those whose bitset
 * matches. Requeueing moves them, with their timeouts, and both return exact counts. */
#include "scenes.h"

static int from, to, flags;

static long wait_bits(long bits) {
    return futex(&from, FUTEX_WAIT_BITSET | flags, 0, 0, NULL, bits);
}
static long wake(int *word, int count) {
    return futex(word, FUTEX_WAKE | flags, count, 0, NULL, 0);
}

static long wait_briefly(long ms) {
    struct timespec length = span(ms);
    return futex(&from, FUTEX_WAIT | flags, 0, (long)&length, NULL, 0);
}

int main(void) {
    for (flags = 0; flags <= FUTEX_PRIVATE_FLAG; flags += FUTEX_PRIVATE_FLAG) {
        struct errand *waiters[7];
        for (int i = 0; i < COUNT(waiters); i++) {
            waiters[i] = begin(wait_bits, 1 << i);
            AWAIT(waiters_on(&from, flags) == i + 1);
        }
        CHECK_EQ(futex(&from, FUTEX_WAKE_BITSET | flags, 9, 0, NULL, 1 << 20), 0);
        CHECK_EQ(futex(&from, FUTEX_WAKE_BITSET | flags, 9, 0, NULL, 1 << 6), 1);
        CHECK_EQ(finish(waiters[6]), 0);
        CHECK_EQ(wake(&from, 0), 1); /* a count of zero wakes one */
        CHECK_EQ(finish(waiters[0]), 0);
        CHECK_FAILS(futex(&from, FUTEX_CMP_REQUEUE | flags, 1, 2, &to, 5), EAGAIN);
        CHECK_EQ(futex(&from, FUTEX_CMP_REQUEUE | flags, 1, 2, &to, 0), 3);
        CHECK_EQ(finish(waiters[1]), 0);
        CHECK_EQ(futex(&from, FUTEX_REQUEUE | flags, 0, 1, &to, 0), 1);
        CHECK_EQ(wake(&from, 9), 1);
        CHECK_EQ(finish(waiters[5]), 0);
        CHECK_EQ(futex(&to, FUTEX_WAKE_BITSET | flags, 9, 0, NULL, 1 << 3), 1);
        CHECK_EQ(finish(waiters[3]), 0);
        CHECK_EQ(wake(&to, INT32_MAX), 2);
        CHECK_EQ(finish(waiters[2]) | finish(waiters[4]), 0);

        struct errand *timed = begin(wait_briefly, 40);
        AWAIT(futex(&from, FUTEX_REQUEUE | flags, 0, 1, &to, 0) == 1 || timed->done);
        CHECK_EQ(finish(timed), -ETIMEDOUT);
        CHECK_EQ(wake(&to, 1), 0);
    }
    return passed();
}
