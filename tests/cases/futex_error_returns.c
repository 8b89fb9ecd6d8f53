/* futex refuses misaligned words, bad timeouts, empty bitsets, negative counts and unknown
 * operations as Linux does, and compares the word before it looks at an expired deadline. */
#include "scenes.h"

int main(void) {
    static int words[2];
    struct timespec zero = {0, 0}, overfull = {0, 1000000000}, negative = {-1, 0};
    void *forbidden = map(PAGE, PROT_NONE, MAP_PRIVATE), *odd = (char *)words + 1;
    become_threaded();
    for (int flags = 0; flags <= FUTEX_PRIVATE_FLAG; flags += FUTEX_PRIVATE_FLAG) {
        int wait = FUTEX_WAIT | flags, wake = FUTEX_WAKE | flags,
            bitset = FUTEX_WAIT_BITSET | flags;
        CHECK_FAILS(futex(words, wait, 1, 0, NULL, 0), EAGAIN);
        CHECK_FAILS(futex(words, wait, 1, (long)&zero, NULL, 0), EAGAIN);
        CHECK_FAILS(futex(words, wait, 0, (long)&zero, NULL, 0), ETIMEDOUT);
        CHECK_FAILS(futex(words, wait, 1, (long)&overfull, NULL, 0), EINVAL);
        CHECK_FAILS(futex(words, wait, 0, (long)&negative, NULL, 0), EINVAL);
        CHECK_FAILS(futex(words, wait, 0, (long)forbidden, NULL, 0), EFAULT);
        CHECK_FAILS(futex(forbidden, wait, 0, 0, NULL, 0), EFAULT);
        CHECK_FAILS(futex(odd, wait, 0, 0, NULL, 0), EINVAL);
        CHECK_FAILS(futex(odd, wake, 1, 0, NULL, 0), EINVAL);
        CHECK_FAILS(futex(words, bitset, 0, 0, NULL, 0), EINVAL);
        CHECK_FAILS(futex(words, bitset, 1, (long)&zero, NULL, -1), EAGAIN);
        CHECK_FAILS(futex(words, bitset | FUTEX_CLOCK_REALTIME, 0, (long)&zero, NULL, -1),
                    ETIMEDOUT);
        CHECK_FAILS(futex(words, FUTEX_WAKE_BITSET | flags, 1, 0, NULL, 0), EINVAL);
        CHECK_FAILS(futex(words, wake | FUTEX_CLOCK_REALTIME, 1, 0, NULL, 0), ENOSYS);
        CHECK_FAILS(futex(words, FUTEX_REQUEUE | flags, -1, 1, words + 1, 0), EINVAL);
        CHECK_FAILS(futex(words, FUTEX_CMP_REQUEUE | flags, 1, -1, words + 1, 0), EINVAL);
        CHECK_FAILS(futex(words, FUTEX_CMP_REQUEUE | flags, 1, 1, odd, 0), EINVAL);
        CHECK_FAILS(futex(forbidden, FUTEX_CMP_REQUEUE | flags, 1, 1, words, 0), EFAULT);
        CHECK_FAILS(futex(words, FUTEX_FD | flags, 0, 0, NULL, 0), ENOSYS);
        CHECK_FAILS(futex(words, 99 | flags, 0, 0, NULL, 0), ENOSYS);
        CHECK_EQ(futex(words, wake, 1, (long)forbidden, forbidden, 0), 0); /* unused arguments */
        CHECK_FAILS(syscall(SYS_futex, words, wait, 1L << 32, &zero),
                    ETIMEDOUT); /* 32 bits count */
    }
    CHECK_EQ(futex(forbidden, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0), 0);
    return passed();
}
