/* Sleeps in a coroutine. */
#include "runtime/base/base.h"
#include "shim/coroutine/redirect.h"
#include "shim/coroutine/wait.h"
#include <errno.h>
#include <threads.h>
#include <unistd.h>

/* How soon a sleep notices that its clock was set, or ran on while the machine was suspended. */
#define CLOCK_CHECK_PERIOD SECOND

/* A clock of CPU time would stand still while the thread naps. */
static bool follows_real_time(clockid_t clock) {
    return clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME ||
           clock == CLOCK_TAI;
}

static bool may_yield_for(const struct timespec *time) {
    return wait_may_yield() && time && length_is_valid(time) && (time->tv_sec || time->tv_nsec);
}

/* Returns 0 or EINTR. */
static int sleep_on(clockid_t clock, int flags, struct timespec time, struct timespec *left) {
    bool relative = !(flags & TIMER_ABSTIME);
    if (relative && clock != CLOCK_BOOTTIME) clock = CLOCK_MONOTONIC;
    int64_t end = length_from(time);
    if (relative && __builtin_add_overflow(end, moment_on(clock), &end)) end = NO_DEADLINE;

    struct awaited awaited = {.reason = BARROW_WAIT_SLEEP, .fd = -1};
    struct wait wait = {.awaited = &awaited};
    int error = wait_errno(), result = 0;
    int64_t length;
    while ((length = end - moment_on(clock)) > 0 && !result) {
        awaited.deadline =
            clock == CLOCK_MONOTONIC ? end : moment_after(MIN(length, CLOCK_CHECK_PERIOD));
        result = wait_again(&wait);
    }
    wait_finish(0, error);
    if (length <= 0) return 0;
    if (relative && left) *left = length_to_timespec(length);
    return EINTR;
}

static int replace_clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                                   struct timespec *left) {
    if (!follows_real_time(clock) || !may_yield_for(time))
        return clock_nanosleep(clock, flags, time, left);
    return sleep_on(clock, flags, *time, left);
}

static int replace_nanosleep(const struct timespec *length, struct timespec *left) {
    if (!may_yield_for(length)) return nanosleep(length, left);
    return sleep_on(CLOCK_MONOTONIC, 0, *length, left) ? (int)wait_finish(-EINTR, 0) : 0;
}

static int replace_thrd_sleep(const struct timespec *length, struct timespec *left) {
    if (!may_yield_for(length)) return thrd_sleep(length, left);
    return sleep_on(CLOCK_MONOTONIC, 0, *length, left) ? -1 : 0;
}

static int replace_usleep(useconds_t microseconds) {
    struct timespec length = length_to_timespec(microseconds * MICROSECOND);
    return may_yield_for(&length) ? replace_nanosleep(&length, NULL) : usleep(microseconds);
}

static unsigned replace_sleep(unsigned seconds) {
    struct timespec length = {.tv_sec = seconds};
    if (!may_yield_for(&length)) return sleep(seconds);
    return replace_nanosleep(&length, &length) ? length.tv_sec : 0;
}

const struct redirect yield_sleep_redirects[] = {
    {"clock_nanosleep", replace_clock_nanosleep, NULL},
    {"nanosleep", replace_nanosleep, NULL},
    {"thrd_sleep", replace_thrd_sleep, NULL},
    {"usleep", replace_usleep, NULL},
    {"sleep", replace_sleep, NULL},
    {0},
};
