/* SIGALRM from a timer finds the one thread that takes it and interrupts its read. SIGPROF and
 * SIGVTALRM reach the busy thread, and wait while every thread blocks them. */
#include "scenes.h"
#include <sys/time.h>

static __thread volatile int ticks;

static HANDLER(tick) {
    CHECK_EQ(info->si_code, SI_KERNEL);
    ticks++;
}

static void burn(void) {
    for (volatile int i = 0; i < 20000; i++) continue;
}

static long read_until_alarm(long fd) {
    mask(SIG_UNBLOCK, SIGALRM);
    return read_one(fd);
}

static long burn_until_ticks(long number) {
    REPEAT_UNTIL(is_pending(number), burn());
    CHECK_EQ(ticks, 0);
    mask(SIG_UNBLOCK, number);
    CHECK(ticks >= 1);
    REPEAT_UNTIL(ticks >= 4, burn());
    return 0;
}

int main(void) {
    int ends[2], timers[] = {ITIMER_PROF, ITIMER_VIRTUAL}, numbers[] = {SIGPROF, SIGVTALRM};
    struct itimerval often = {{0, 4000}, {0, 4000}}, never = {{0, 0}, {0, 0}};
    become_threaded();
    MUST(pipe(ends));
    CHECK_EQ(alarm(100), 0);
    CHECK_BETWEEN(alarm(0), 90, 100);
    handle(SIGALRM, tick, 0);
    mask(SIG_BLOCK, SIGALRM);
    MUST(setitimer(ITIMER_REAL, &often, NULL));
    CHECK_EQ(finish(begin(read_until_alarm, ends[0])), -EINTR);
    MUST(setitimer(ITIMER_REAL, &never, NULL));
    for (int i = 0; i < COUNT(timers); i++) {
        handle(numbers[i], tick, 0);
        mask(SIG_BLOCK, numbers[i]);
        MUST(setitimer(timers[i], &often, NULL));
        CHECK_EQ(finish(begin(burn_until_ticks, numbers[i])), 0);
        MUST(setitimer(timers[i], &never, NULL));
    }
    CHECK_EQ(ticks, 0);
    return passed();
}
