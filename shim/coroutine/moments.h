/* Moments are nanoseconds of CLOCK_MONOTONIC, and lengths are nanoseconds. Both saturate. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NO_DEADLINE INT64_MAX

static inline bool length_is_valid(const struct timespec *length) {
    return length->tv_sec >= 0 && length->tv_nsec >= 0 && length->tv_nsec < SECOND;
}

static inline int64_t length_from(struct timespec length) {
    if (length.tv_sec >= NO_DEADLINE / SECOND) return NO_DEADLINE;
    return length.tv_sec * SECOND + length.tv_nsec;
}

static inline struct timespec length_to_timespec(int64_t length) {
    return (struct timespec){length / SECOND, length % SECOND};
}

static inline int64_t moment_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t moment_now(void) { return moment_on(CLOCK_MONOTONIC); }

static inline int64_t moment_after(int64_t length) {
    int64_t now = moment_now();
    return length > NO_DEADLINE - now ? NO_DEADLINE : now + length;
}

static inline int64_t length_until(int64_t moment) {
    int64_t now = moment_now();
    return moment > now ? moment - now : 0;
}
