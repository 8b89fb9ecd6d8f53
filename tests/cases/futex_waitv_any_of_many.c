/* futex_waitv returns the index of the word that was woken, private or shared, and then waits on
 * none of the others. It compares every word, keeps its deadline and checks its arguments. */
#include "scenes.h"

enum { WAITV = 449, WORDS = 128, SIZE_32 = 2 };

static int words[WORDS];
static struct {
    uint64_t value, address;
    uint32_t flags, reserved;
} list[WORDS + 1];

static long wait_any(long count) { return syscall(WAITV, list, count, 0, NULL, 0); }

static void check_wakes(int index, int *word, int flags) {
    struct errand *waiter = begin(wait_any, WORDS);
    AWAIT(futex(word, FUTEX_WAKE | flags, 1, 0, NULL, 0) == 1);
    CHECK_EQ(finish(waiter), index);
    for (int i = 0; i < WORDS; i++) CHECK_EQ(waiters_on(&words[i], FUTEX_PRIVATE_FLAG), 0);
}

int main(void) {
    become_threaded();
    if (OUTCOME(wait_any(0)) != -EINVAL) skip("no futex_waitv");
    for (int i = 0; i < WORDS; i++) {
        list[i].value = words[i] = i;
        list[i].address = (uintptr_t)&words[i];
        list[i].flags = SIZE_32 | FUTEX_PRIVATE_FLAG;
    }
    check_wakes(0, words, FUTEX_PRIVATE_FLAG);
    check_wakes(WORDS - 1, words + WORDS - 1, FUTEX_PRIVATE_FLAG);
    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_MONOTONIC; clock++) {
        double began = now_ms();
        struct timespec until = deadline(clock, 10);
        CHECK_FAILS(syscall(WAITV, list, WORDS, 0, &until, clock), ETIMEDOUT);
        CHECK_TOOK(began, 9);
        CHECK_FAILS(syscall(WAITV, list, WORDS, 0, &until, CLOCK_BOOTTIME), EINVAL);
    }
    CHECK_FAILS(wait_any(WORDS + 1), EINVAL);
    words[77]++;
    CHECK_FAILS(wait_any(WORDS), EAGAIN);
    words[77]--;

    int *shared = map(PAGE, PROT_READ | PROT_WRITE, MAP_SHARED);
    list[0].address = (uintptr_t)shared;
    list[0].flags = SIZE_32;
    check_wakes(0, shared, 0);
    check_wakes(5, words + 5, FUTEX_PRIVATE_FLAG);
    list[3].reserved = 1;
    CHECK_FAILS(wait_any(WORDS), EINVAL);
    return passed();
}
