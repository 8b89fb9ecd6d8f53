/* Time, in nanoseconds. Deadlines are on CLOCK_MONOTONIC. */
#pragma once
#include "runtime/base/base.h"

#include <time.h>

typedef int64_t nanos;

#define NEVER INT64_MAX
#define MICROSECOND ((nanos)1000)
#define MILLISECOND ((nanos)1000000)
#define SECOND ((nanos)1000000000)

/* The vDSO's clock_gettime. NULL makes real calls. */
extern int (*_Atomic clock_vdso)(clockid_t, struct timespec *);

/* Some milliseconds old at worst while any G runs, and costs nothing to read. */
extern _Atomic nanos clock_coarse;

nanos clock_read(clockid_t clock);

static inline nanos clock_now(void) { return clock_read(CLOCK_MONOTONIC); }

/* clock_now, which also brings clock_coarse up to date. */
nanos clock_refresh(void);

/* The CPU time of a kernel thread, or -1. */
nanos clock_of_thread(int tid);

static inline clockid_t clock_id_of_thread(int tid) { return (clockid_t)(~(unsigned)tid << 3 | 6); }

/* Sleeps the M. A signal does not shorten it. */
void clock_pause(nanos length);

static inline nanos nanos_add(nanos time, nanos length) {
    return __builtin_add_overflow(time, length, &time) ? NEVER : time;
}

static inline nanos nanos_of(struct timespec time) {
    return time.tv_sec >= NEVER / SECOND ? NEVER : time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec timespec_of(nanos time) {
    return time < 0 ? (struct timespec){0} : (struct timespec){time / SECOND, time % SECOND};
}
