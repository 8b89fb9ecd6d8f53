#include "runtime/base/lock.h"

#include <linux/futex.h>
#include <time.h>

enum { SPINS = 200, FIRST_NAP_NS = 200000, LONGEST_NAP_NS = 10000000 };

COLD void lock_contended(struct lock *lock) {
    for (long nap = FIRST_NAP_NS;; nap = MIN(2 * nap, LONGEST_NAP_NS)) {
        for (int spin = 0; spin < SPINS; spin++) {
            if (!PEEK(lock->held) && lock_try(lock)) return;
            cpu_relax();
        }
        struct timespec length = {0, nap};
        lock->sleepers++;
        sys(SYS_futex, &lock->held, FUTEX_WAIT_PRIVATE, 1, &length);
        lock->sleepers--;
    }
}

void lock_wake(struct lock *lock) { sys(SYS_futex, &lock->held, FUTEX_WAKE_PRIVATE, 1); }
