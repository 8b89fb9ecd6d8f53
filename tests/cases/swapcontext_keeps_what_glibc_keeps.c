/* Each context has its own rounding modes, exception flags and signal mask, whichever of
 * swapcontext and setcontext resumes it. */
#include "check.h"

#include <fenv.h>
#include <ucontext.h>

static ucontext_t host, guest;
static volatile long double zero, infinity;
static int laps;

static bool blocks(int number) {
    sigset_t now;
    pthread_sigmask(SIG_BLOCK, NULL, &now);
    return sigismember(&now, number);
}

static void expect_state(int rounding, int exceptions) {
    volatile double one = 1, tiny = 1e-30;
    CHECK_EQ(fegetround(), rounding);
    CHECK_EQ(one + tiny > 1, rounding == FE_UPWARD);
    CHECK_EQ(fetestexcept(FE_DIVBYZERO), exceptions);
}

static void be_guest(long a, long b, long c, long d, long e, long f) {
    CHECK(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6);
    fesetround(FE_UPWARD);
    infinity = 1 / zero;
    for (;; laps++) {
        if (laps == 3) sigaddset(&host.uc_sigmask, SIGUSR1);
        MUST(swapcontext(&guest, &host));
        expect_state(FE_UPWARD, FE_DIVBYZERO);
        CHECK(!blocks(SIGUSR1));
    }
}

static void *be_host(void *unused) {
    static char stack[1 << 16];
    MUST(getcontext(&guest));
    guest.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&guest, (void (*)(void))be_guest, 6, 1L, 2L, 3L, 4L, 5L, 6L);
    for (int lap = 0; lap < 6; lap++) {
        MUST(swapcontext(&host, &guest));
        expect_state(FE_TONEAREST, 0);
        CHECK_EQ(blocks(SIGUSR1), lap >= 3);
    }
    static volatile bool has_left;
    MUST(getcontext(&host));
    if (!has_left) has_left = true, setcontext(&guest);
    expect_state(FE_TONEAREST, 0);
    CHECK_EQ(laps, 6);
    return unused;
}

int main(void) {
    JOIN(START(be_host, 0));
    return passed();
}
