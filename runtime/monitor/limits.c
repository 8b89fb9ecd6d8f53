#include "runtime/monitor/limits.h"

#include "runtime/base/cgroup.h"
#include "runtime/base/log.h"
#include "runtime/core/trace.h"
#include "runtime/monitor/status.h"
#include "runtime/wait/bound.h"

#include <sys/resource.h>

#define LOOK_EVERY SECOND
#define OWN_PROC "/proc/self"

/* Go's floor under a quota: one P would make every wait for a P a wait for a preemption. */
enum { FEWEST_PS_BY_QUOTA = 2, MOST_CPUS = 8192 };

_Atomic uint32_t limits_max_gs PER_PROCESS;

static struct {
    struct lock lock; /* guards these two */
    bool follows_cpus;
    struct cgroup_quota quota;

    /* sysmon's own. */
    nanos next_look;
    uint64_t pids_max; /* when barrow woke */
    uint32_t peak_seen;
    bool has_warned;
} limits PER_PROCESS;

static unsigned default_maxprocs(void) {
    uint64_t mask[MOST_CPUS / 64] = {0}, cpus = 0;
    sys(SYS_sched_getaffinity, 0, sizeof mask, mask);
    for (size_t i = 0; i < COUNT_OF(mask); i++)
        for (; mask[i]; mask[i] &= mask[i] - 1) cpus++;
    uint64_t quota = cpus > FEWEST_PS_BY_QUOTA ? cgroup_quota_cpus(&limits.quota, OWN_PROC) : 0;
    if (quota) cpus = MIN(cpus, MAX(quota, FEWEST_PS_BY_QUOTA));
    return (unsigned)MIN(MAX(cpus, 1), BARROW_MAX_PS);
}

unsigned limits_start(void) {
    limits_max_gs = runtime.max_gs;
    limits.follows_cpus = !runtime.maxprocs;
    struct cgroup pids;
    cgroup_find(&pids, OWN_PROC, "pids");
    limits.pids_max = cgroup_most_tasks(&pids);
    return limits.follows_cpus ? default_maxprocs() : runtime.maxprocs;
}

void limits_stop(void) { cgroup_quota_close(&limits.quota); }

static void set_maxprocs(unsigned count) {
    lock(&limits.lock);
    limits.follows_cpus = !count;
    if (count) ps_resize(MIN(count, BARROW_MAX_PS));
    unlock(&limits.lock);
}

void limits_set(enum barrow_knob knob, uint32_t value) {
    uint32_t count = value == BARROW_KNOB_DEFAULT ? 0 : MIN(value, INT32_MAX);
    if (knob == BARROW_KNOB_MAXPROCS) set_maxprocs(count);
    if (knob == BARROW_KNOB_MAXTHREADS)
        bounds_set_max_threads(count ? count : LIMITS_DEFAULT_MAX_THREADS);
    if (knob == BARROW_KNOB_MAXGS) limits_max_gs = count;
    if (knob == BARROW_KNOB_IOTHREADS) bounds_set_io_threads(count);
}

static bool may_look_at_cpus(void) {
    static const uint16_t calls[] = {SYS_sched_getaffinity, SYS_newfstatat, SYS_openat,   SYS_read,
                                     SYS_pread64,           SYS_fcntl,      SYS_prlimit64};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (!sandbox_allows(calls[i])) return false;
    return true;
}

static void follow_cpus(void) {
    lock(&limits.lock);
    unsigned count = limits.follows_cpus && may_look_at_cpus() ? default_maxprocs() : 0;
    if (count && count != sched.maxprocs) ps_resize(count);
    unlock(&limits.lock);
}

/* A request that the command makes meanwhile stays for the next time. */
static void take_requests(nanos now) {
    for (int knob = 0; knob < BARROW_KNOB_COUNT; knob++) {
        uint32_t *slot = &status_file->knobs[knob], value = __atomic_load_n(slot, __ATOMIC_RELAXED);
        if (!value) continue;
        limits_set(knob, value);
        follow_cpus();
        status_publish(now);
        __atomic_compare_exchange_n(slot, &value, 0, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    }
}

static void warn_if_past(uint32_t peak, const char *name, uint64_t limit) {
    if (!limit || peak <= limit || limits.has_warned) return;
    limits.has_warned = true;
    log_line("the program has %u threads, and without barrow %s would have stopped it at %lu; set "
             "BARROW_MAXGS to cap them",
             peak, name, limit);
}

/* The kernel's limits count Ms, so they no longer stop a leak of the program's threads. A server
 * may set RLIMIT_NPROC or leave root, whom it does not bind, at any time. */
static void compare_with_kernel_limits(uint32_t peak) {
    struct rlimit tasks = {0};
    if (sandbox_allows(SYS_getuid) && sandbox_allows(SYS_prlimit64) && sys(SYS_getuid) > 0)
        sys(SYS_prlimit64, 0, RLIMIT_NPROC, NULL, &tasks);
    warn_if_past(peak, "pids.max", limits.pids_max);
    warn_if_past(peak, "RLIMIT_NPROC", tasks.rlim_cur);
}

nanos limits_tend(nanos now) {
    if (status_file) take_requests(now);
    uint32_t peak = PEEK(gs.peak);
    if (peak > limits.peak_seen && !limits.has_warned && !PEEK(limits_max_gs)) {
        limits.peak_seen = peak;
        compare_with_kernel_limits(peak);
    }
    if (now >= limits.next_look) {
        if (limits.next_look) follow_cpus();
        limits.next_look = now + LOOK_EVERY;
    }
    return limits.next_look;
}
