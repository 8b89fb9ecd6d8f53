#include "runtime/monitor/sysmon.h"

#include "runtime/core/sysmon_identity.h"
#include "runtime/core/trace.h"
#include "runtime/core/wake.h"
#include "runtime/monitor/limits.h"
#include "runtime/monitor/status.h"
#include "runtime/monitor/watch.h"
#include "runtime/wait/handoff.h"
#include "runtime/wait/netpoll.h"

#define PUBLISH_EVERY (100 * MILLISECOND)
#define TUNE_EVERY (20 * MILLISECOND)
#define HOUSEKEEPING_EVERY (2 * SECOND)

static struct {
    nanos next_publish, next_tune, next_housekeeping, next_schedtrace;
} sysmon PER_PROCESS;

static void sleep_for(nanos length) {
    uint64_t set = 1UL << (SYSMON_SIGNAL - 1);
    struct timespec timeout = timespec_of(length);
    siginfo_t info;
    if (sys(SYS_rt_sigtimedwait, &set, &info, &timeout, sizeof set) > 0)
        runtime.hooks.sysmon_signal(&info);
}

static bool is_due(nanos *next, nanos now, nanos period) {
    if (now < *next) return false;
    *next = now + period;
    return true;
}

/* Returns when it next has to, even if the process is idle. */
static nanos do_chores(nanos now) {
    if (PEEK(wakers.sysmon_wants_m) && !sched.starting &&
        atomic_exchange(&wakers.sysmon_wants_m, false)) {
        sched.sleeper_wanted = true;
        m_create(NULL);
    }
    if (is_due(&sysmon.next_tune, now, TUNE_EVERY)) bounds_tune(now);
    bool reaping = ms.exited.first && ms_reap();
    if (is_due(&sysmon.next_housekeeping, now, HOUSEKEEPING_EVERY)) runtime.hooks.housekeeping(now);
    trace_follow_request(now);
    if (is_due(&sysmon.next_publish, now, PUBLISH_EVERY)) status_publish(now);
    nanos next = limits_tend(now),
          next_above = runtime.hooks.tend ? runtime.hooks.tend(now) : NEVER;
    next = MIN(next, next_above);
    if (reaping || bounds.queued) next = MIN(next, sysmon.next_tune);
    if (!runtime.schedtrace_ms) return next;
    if (is_due(&sysmon.next_schedtrace, now, runtime.schedtrace_ms * MILLISECOND))
        status_log_schedtrace(now);
    return MIN(next, sysmon.next_schedtrace);
}

/* Pairs with those who take a P or queue for a turn, and then read `resting`. */
static bool start_resting(nanos next_chore) {
    wakers.sysmon_resting = true;
    if (ps_count_idle() == sched.maxprocs && !cluster_without_poller() && !global_has_any() &&
        !without_p.count && (!bounds.queued || next_chore <= sysmon.next_tune)) {
        FOR_EACH_CLUSTER (cluster) cluster_set_alarm(cluster, cluster_earliest_timer(cluster));
        return true;
    }
    wakers.sysmon_resting = false;
    return false;
}

void sysmon_run(struct m *m) {
    sysmon_identity_assume();
    for (;;) {
        nanos now = clock_refresh();
        ms_summon_for_ps();
        struct watch_verdict verdict = watch_ps(now);
        nanos next = do_chores(now);
        m_share_work(m);
        if (verdict.all_quiet && start_resting(next)) {
            status_publish(now);
            sleep_for(next - now);
            wakers.sysmon_resting = false;
        } else {
            sleep_for(MIN(verdict.look_again_in, next - now));
        }
    }
}
