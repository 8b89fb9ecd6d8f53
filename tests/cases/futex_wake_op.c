/* FUTEX_WAKE_OP changes its second word by every operation, always wakes the first word's waiters,
 * and wakes the second's only if the old value passes a signed comparison. */
#include "scenes.h"

static int words[2];

static long wait_on(long i) { return futex(&words[i], FUTEX_WAIT_PRIVATE, words[i], 0, NULL, 0); }

static const struct {
    int before;
    unsigned operation, operand, comparison, against;
    int after, wakes;
} steps[] = {
    {5, FUTEX_OP_SET, 9, FUTEX_OP_CMP_EQ, 5, 9, 1},
    {5, FUTEX_OP_ADD, -7, FUTEX_OP_CMP_NE, 5, -2, 0},
    {-4, FUTEX_OP_OR, 1, FUTEX_OP_CMP_LT, 0, -3, 1},
    {7, FUTEX_OP_ANDN, 2, FUTEX_OP_CMP_LE, 6, 5, 0},
    {6, FUTEX_OP_XOR, 3, FUTEX_OP_CMP_GT, -1, 5, 1},
    {1, FUTEX_OP_OR | FUTEX_OP_OPARG_SHIFT, 20, FUTEX_OP_CMP_GE, 2, 1 << 20 | 1, 0},
};

int main(void) {
    for (int i = 0; i < COUNT(steps); i++) {
        words[1] = steps[i].before;
        struct errand *first = begin(wait_on, 0), *second = begin(wait_on, 1);
        AWAIT(waiters_on(words, FUTEX_PRIVATE_FLAG) && waiters_on(words + 1, FUTEX_PRIVATE_FLAG));
        int code =
            FUTEX_OP(steps[i].operation, steps[i].operand, steps[i].comparison, steps[i].against);
        CHECK_EQ(futex(words, FUTEX_WAKE_OP_PRIVATE, 1, 1, words + 1, code), 1 + steps[i].wakes);
        CHECK_EQ(words[1], steps[i].after);
        CHECK_EQ(futex(words + 1, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0), !steps[i].wakes);
        CHECK_EQ(finish(first) | finish(second), 0);
    }
    CHECK_FAILS(futex(words, FUTEX_WAKE_OP_PRIVATE, 1, 1, words + 1, FUTEX_OP(7, 0, 0, 0)), ENOSYS);
    CHECK_FAILS(futex(words, FUTEX_WAKE_OP_PRIVATE, 1, 1, map(PAGE, PROT_READ, MAP_PRIVATE), 0),
                EFAULT);
    return passed();
}
