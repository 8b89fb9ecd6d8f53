#include "runtime/base/clock.h"

#include "runtime/base/options.h"

int (*_Atomic clock_vdso)(clockid_t, struct timespec *);
_Alignas(CACHE_LINE) _Atomic nanos clock_coarse;

APART nanos clock_read(clockid_t clock) {
    int (*vdso)(clockid_t, struct timespec *) = PEEK(clock_vdso);
    struct timespec now = {0};
    if (LIKELY(vdso)) {
        /* On some clock sources the vDSO makes a system call, whose site may be patched. */
        cpu_set_entry(runtime.hooks.bypass);
        vdso(clock, &now);
        cpu_set_entry(runtime.hooks.gate);
    } else {
        sys(SYS_clock_gettime, clock, &now);
    }
    return nanos_of(now);
}

nanos clock_refresh(void) {
    nanos now = clock_now();
    /* Every switch reads the cache line, so it is seldom written. */
    if (now - PEEK(clock_coarse) > 250 * MICROSECOND) STORE(clock_coarse, now);
    return now;
}

nanos clock_of_thread(int tid) {
    struct timespec used = {0};
    return sys(SYS_clock_gettime, clock_id_of_thread(tid), &used) == 0 ? nanos_of(used) : -1;
}

void clock_pause(nanos length) {
    struct timespec time = timespec_of(length);
    while (sys(SYS_nanosleep, &time, &time) == -EINTR) {
    }
}
