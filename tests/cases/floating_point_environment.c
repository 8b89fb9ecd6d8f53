/* Rounding modes, exception flags and x87 precision are inherited by a new thread and then its own,
 * across waits and preemption. A handler starts with the defaults and its changes do not last. */
#include "scenes.h"
#include <fenv.h>
#include <fpu_control.h>
#include <xmmintrin.h>

static const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
static atomic_int arrived;

static HANDLER(meddle) {
    CHECK_EQ(fegetround(), FE_TONEAREST);
    CHECK_EQ(_mm_getcsr() & _MM_ROUND_MASK, _MM_ROUND_NEAREST);
    fesetround(FE_UPWARD);
    feraiseexcept(FE_INVALID);
}

static void *keep_environment(void *argument) {
    long id = (long)argument;
    fpu_control_t control, seen;
    CHECK_EQ(fegetround(), FE_DOWNWARD);
    CHECK_EQ(_mm_getcsr() & _MM_ROUND_MASK, _MM_ROUND_DOWN);
    fesetround(modes[id]);
    feclearexcept(FE_ALL_EXCEPT);
    int raised = id % 2 ? FE_OVERFLOW : FE_DIVBYZERO; /* glibc raises one in x87, one in SSE */
    feraiseexcept(raised);
    _FPU_GETCW(control);
    if (id % 2) control = (control & ~_FPU_EXTENDED) | _FPU_DOUBLE;
    _FPU_SETCW(control);
    _MM_SET_FLUSH_ZERO_MODE(id / 2 ? _MM_FLUSH_ZERO_ON : 0);
    unsigned csr = _mm_getcsr() | _MM_EXCEPT_INEXACT; /* reading the clock sets this one */
    arrived++;
    SPIN_UNTIL(arrived == COUNT(modes));
    for (int round = 0; round < 20; round++) {
        wander();
        raise(SIGUSR1);
        _FPU_GETCW(seen);
        CHECK_EQ(seen, control);
        CHECK_EQ(_mm_getcsr() | _MM_EXCEPT_INEXACT, csr);
        CHECK_EQ(fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT), raised);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[COUNT(modes)];
    handle(SIGUSR1, meddle, 0);
    become_threaded();
    fesetround(FE_DOWNWARD);
    START_ALL(threads, keep_environment);
    JOIN_ALL(threads);
    CHECK_EQ(fegetround(), FE_DOWNWARD);
    return passed();
}
