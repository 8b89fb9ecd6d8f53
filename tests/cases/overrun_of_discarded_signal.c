/* A timer's blocked signal counts the ticks that it misses. When it is unblocked and, being
 * ignored, discarded, timer_getoverrun reports that count: later ticks are never queued, so leave
 * it alone. */
#include "check.h"

int main(void) {
    become_threaded();
    mask(SIG_BLOCK, SIGWINCH);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGWINCH};
    MUST(timer_create(CLOCK_MONOTONIC, &event, &timer));
    MUST(timer_settime(timer, 0, &(struct itimerspec){span(1), span(1)}, NULL));
    sleep_ms(500);
    mask(SIG_UNBLOCK, SIGWINCH);
    settle();
    CHECK_BETWEEN(timer_getoverrun(timer), 490, 1e6);
    return passed();
}
