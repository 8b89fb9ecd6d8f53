/* clock_nanosleep waits on the clock it names, CPU clocks included, and refuses those Linux
 * refuses. A timer on a thread's CPU clock fires from that thread's work and not from another's. */
#include "scenes.h"

static atomic_bool stop, fired, may_burn, armed;

static HANDLER(note) { fired = true; }

static void *burn(void *argument UNUSED) {
    SPIN_UNTIL(stop);
    return NULL;
}

static void check_sleeps(clockid_t clock) {
    struct timespec length = span(5), past = {0, 1};
    double began = clock_ms(clock);
    CHECK_EQ(clock_nanosleep(clock, 0, &length, NULL), 0);
    CHECK(clock_ms(clock) - began >= 4.99);
    struct timespec until = deadline(clock, 5);
    CHECK_EQ(clock_nanosleep(clock, TIMER_ABSTIME, &until, NULL), 0);
    CHECK(clock_ms(clock) >= until.tv_sec * 1e3 + until.tv_nsec / 1e6);
    CHECK_EQ(clock_nanosleep(clock, TIMER_ABSTIME, &past, NULL), 0);
    CHECK_EQ(clock_nanosleep(clock, 0, &(struct timespec){0, -1}, NULL), EINVAL);
}

static long time_own_work(long unused UNUSED) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    MUST(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer));
    double began = clock_ms(CLOCK_THREAD_CPUTIME_ID);
    MUST(timer_settime(timer, 0, &(struct itimerspec){.it_value = span(20)}, NULL));
    armed = true;
    AWAIT(may_burn);
    CHECK(!fired || clock_ms(CLOCK_THREAD_CPUTIME_ID) - began >= 19.9);
    for (int nap = 0; nap < 500 && !fired; nap++) usleep(1); /* going to sleep is its work too */
    SPIN_UNTIL(fired);
    CHECK(clock_ms(CLOCK_THREAD_CPUTIME_ID) - began >= 19.9);
    return timer_delete(timer);
}

int main(void) {
    clockid_t burners, clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_TAI};
    struct timespec length = span(1);
    handle(SIGUSR1, note, SA_RESTART);
    struct errand *worker = begin(time_own_work, 0);
    AWAIT(armed);
    for (int i = 0; i < COUNT(clocks); i++) check_sleeps(clocks[i]);
    CHECK_EQ(clock_nanosleep(CLOCK_MONOTONIC_RAW, 0, &length, NULL), ENOTSUP);
    CHECK_EQ(clock_nanosleep(CLOCK_REALTIME_COARSE, 0, &length, NULL), ENOTSUP);
    CHECK_EQ(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &length, NULL), EINVAL);
    CHECK_EQ(clock_nanosleep(99, 0, &length, NULL), EINVAL);

    pthread_t burner = START(burn, 0);
    CHECK_EQ(pthread_getcpuclockid(burner, &burners), 0);
    check_sleeps(CLOCK_PROCESS_CPUTIME_ID);
    check_sleeps(burners);
    stop = true;
    JOIN(burner);
    may_burn = true;
    CHECK_EQ(finish(worker), 0);
    return passed();
}
