/* An interrupted relative sleep, select or raw ppoll writes back the time left, and an absolute
 * sleep does not. select also counts down when it succeeds, and to zero when it expires. */
#include "scenes.h"
#include <sys/time.h>

enum { LENGTH = 100, NANOSLEEP = 0, CLOCK, SELECT, PPOLL, PSELECT, SLEEP, ABSOLUTE };

static HANDLER(nothing) {}

static long wait_long(long call) {
    struct timespec left = {LENGTH, 0}, length = left, until = deadline(CLOCK_MONOTONIC, 100000);
    struct timeval coarse = {LENGTH, 0};
    double began = now_ms();
    switch (call) {
    case NANOSLEEP: CHECK_FAILS(syscall(SYS_nanosleep, &left, &left), EINTR); break;
    case CLOCK: CHECK_EQ(clock_nanosleep(CLOCK_BOOTTIME, 0, &length, &left), EINTR); break;
    case PPOLL: CHECK_FAILS(syscall(SYS_ppoll, NULL, 0, &left, NULL, 8), EINTR); break;
    case PSELECT:
        CHECK_FAILS(syscall(SYS_pselect6, 0, NULL, NULL, NULL, &left, NULL), EINTR);
        break;
    case SELECT:
        CHECK_FAILS(syscall(SYS_select, 0, NULL, NULL, NULL, &coarse), EINTR);
        TIMEVAL_TO_TIMESPEC(&coarse, &left);
        break;
    case SLEEP: CHECK_BETWEEN(sleep(LENGTH), LENGTH - 11, LENGTH); return true;
    default:
        CHECK_EQ(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, &left), EINTR);
        CHECK(left.tv_sec == LENGTH && left.tv_nsec == 0);
        return true;
    }
    double used = LENGTH * 1e3 - left.tv_sec * 1e3 - left.tv_nsec / 1e6;
    CHECK_BETWEEN(used, -1, now_ms() - began + 1); /* timer slack may add to the time left */
    return used > 1;
}

static long select_for_data(long fd) {
    struct timeval left = {LENGTH, 0};
    fd_set set = {0};
    FD_SET(fd, &set);
    CHECK_EQ(select(fd + 1, &set, NULL, NULL, &left), 1);
    CHECK_BETWEEN(left.tv_sec, LENGTH - 11, LENGTH);
    return left.tv_sec < LENGTH;
}

static bool counts_down_until_data(void) {
    int ends[2];
    MUST(pipe(ends));
    struct errand *waiter = begin(select_for_data, ends[0]);
    put_byte(ends[1], 'x');
    return finish(waiter);
}

int main(void) {
    handle(SIGUSR1, nothing, 0);
    for (int call = 0; call <= ABSOLUTE; call++) AWAIT(interrupt(begin(wait_long, call), SIGUSR1));
    AWAIT(counts_down_until_data());
    struct timeval left = {0, 5000};
    CHECK_EQ(select(0, NULL, NULL, NULL, &left), 0);
    CHECK(left.tv_sec == 0 && left.tv_usec == 0);
    return passed();
}
