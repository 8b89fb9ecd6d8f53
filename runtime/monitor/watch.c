#include "runtime/monitor/watch.h"

#include "runtime/core/cpu_time.h"
#include "runtime/core/poke.h"
#include "runtime/monitor/faults.h"
#include "runtime/wait/handoff.h"
#include "runtime/wait/netpoll.h"

/* How long a G may run while a woken one waits: if it is known to be busy, and if not. */
#define BUSY_SLICE (250 * MICROSECOND)
#define FRESH_SLICE MILLISECOND
/* And while only other busy Gs wait. */
#define ROTATION (4 * MILLISECOND)

#define CALL_PATIENCE (500 * MICROSECOND)
#define UNWANTED_CALL_PATIENCE (10 * MILLISECOND)
#define NETPOLL_PATIENCE (500 * MICROSECOND)

#define TICK MILLISECOND
#define LAZY_TICK (4 * MILLISECOND)
#define IDLE_TICK (10 * MILLISECOND)

/* A P that switches this often between two looks can be asked to poll. */
enum { OFTEN = 4 };

static struct {
    struct seen {
        uint64_t switches, call;
        nanos since, call_since, answered_at;
        nanos used_in_run; /* CPU time, since the look that first saw this run */

        struct m *m;      /* whose CPU clock the last look read, or NULL */
        nanos cpu, used;  /* the reading, and its growth since the look before or else -1 */
        nanos asleep_for; /* as far as that can tell */
    } ps[BARROW_MAX_PS];
    nanos last_look, tick;
} watch PER_PROCESS;

struct look {
    nanos now, elapsed, again_in;
    bool has_idle_p;         /* and an M to go with it */
    uint32_t woken_unserved; /* Gs in the global queues that no idle P is there for */
};

static void look_within(struct look *look, nanos time) {
    look->again_in = MIN(look->again_in, MAX(time, 50 * MICROSECOND));
}

static void read_cpu_clock(const struct look *look, struct seen *seen, struct m *m) {
    nanos cpu = clock_of_thread(m->tid);
    seen->used = seen->m == m && cpu >= 0 ? cpu - seen->cpu : -1;
    /* If sysmon was late, the whole process may have been stopped or throttled. */
    nanos elapsed = MIN(look->elapsed, LAZY_TICK);
    seen->asleep_for = seen->used < 0 || seen->used > elapsed / 4 ? 0 : seen->asleep_for + elapsed;
    if (seen->since != look->now) seen->used_in_run += MAX(seen->used, 0);
    seen->m = m;
    seen->cpu = cpu;
}

static bool used_quarters(const struct look *look, const struct seen *seen, int quarters) {
    return seen->used >= MIN(look->elapsed, LAZY_TICK) / 4 * quarters;
}

static void watch_call(struct look *look, struct p *p, struct seen *seen, uint64_t call) {
    bool is_new = call != seen->call;
    if (is_new) seen->call_since = look->now;
    seen->call = call;
    if (is_new && used_quarters(look, seen, 3)) return; /* one quick call after another */
    bool wanted = run_queue_has_any(&p->queue) || !look->has_idle_p;
    nanos left = seen->call_since + (wanted ? CALL_PATIENCE : UNWANTED_CALL_PATIENCE) - look->now;
    if (left > 0 || !handoff_retake(p, call, seen->used == 0)) look_within(look, left);
}

/* Others wait for the P, and its M has hardly run. */
static void watch_sleeper(struct look *look, struct p *p, struct m *m, struct seen *seen) {
    nanos patience = faults_patience();
    if (seen->used || seen->asleep_for < patience || !p_take_from_sleeper(p, m, seen->cpu)) {
        look_within(look, MIN(patience - seen->asleep_for, FRESH_SLICE / 2));
        return;
    }
    COUNT_EVENT(m_self(), HANDOFFS);
    faults_note_taken(look->now);
    p_hand_off(p);
}

/* A run that is long only because the kernel took the CPU away is not the G's fault, and
 * preempting it would strand any lock that it holds. */
static void preempt_if_due(struct look *look, struct p *p, struct m *m, bool for_woken) {
    struct seen *seen = &watch.ps[p->id];
    struct g *g = m->current;
    if (!g) return;
    nanos ran = look->now - (g->busy ? PEEK(p->busy_g_since) : seen->since);
    nanos slice = !for_woken ? ROTATION : g->busy ? BUSY_SLICE : FRESH_SLICE;
    if (runtime.seed || (ran >= slice && (g->busy || seen->used_in_run >= FRESH_SLICE / 2))) {
        poke_preempt(m);
        look->woken_unserved -= look->woken_unserved && !run_queue_has_any(&p->queue);
    } else {
        look_within(look, ran < slice ? slice - ran : FRESH_SLICE / 2);
    }
}

static void watch_run(struct look *look, struct p *p, struct m *m, struct seen *seen) {
    struct g *g = m->current;
    if (!g) return;
    bool goes_on = seen->since != look->now;
    if (!PEEK(cpu_time_measured))
        g->record.cpu_time +=
            (uint64_t)(goes_on ? MAX(seen->used, 0) : MIN(look->elapsed, IDLE_TICK));
    if (!(PEEK(m->door) & POKED)) seen->answered_at = look->now;
    if (look->now - MAX(seen->since, seen->answered_at) >= POKE_LOST_AFTER) {
        seen->answered_at = look->now;
        if (m->in_program) poke_again(m);
    }
    if (g->attention && goes_on) poke_g(g);

    bool local = run_queue_has_any(&p->queue);
    if (local) STORE(p->streak_too_long, true);
    if (g->busy || goes_on) look_within(look, TICK);
    if (look->has_idle_p && !p_is_surplus(p)) {
        if (local && goes_on) p_wake();
        return;
    }
    bool for_woken = local || look->woken_unserved || p_is_surplus(p);
    if (!for_woken && !global_has(BUSY)) return;
    if (seen->used >= 0 && !used_quarters(look, seen, 2)) STORE(m->probes_wanted, 2);
    /* A signal is of no use to an M that sleeps, and would withdraw its fault from a userfaultfd.
     */
    if (used_quarters(look, seen, 1))
        preempt_if_due(look, p, m, for_woken);
    else if (!PEEK(p->in_call) && (goes_on || g->busy || faults_are_frequent(look->now)))
        watch_sleeper(look, p, m, seen);
}

/* Returns whether the P has run anything since the last look. */
static bool watch_p(struct look *look, struct p *p) {
    struct seen *seen = &watch.ps[p->id];
    uint64_t switches = PEEK(p->switches), call = PEEK(p->in_call);
    struct m *m = PEEK(p->m);
    bool switched = switches != seen->switches;
    if (switched || !m) {
        seen->switches = switches;
        seen->since = look->now;
        seen->used_in_run = 0;
    }
    if (!m) {
        seen->m = NULL;
        return switched;
    }
    read_cpu_clock(look, seen, m);
    if (call) watch_call(look, p, seen, call);
    if (PEEK(p->m) == m) watch_run(look, p, m, seen);
    return true;
}

static uint64_t switches_since_last_look(struct p *p) {
    return PEEK(p->m) ? PEEK(p->switches) - watch.ps[p->id].switches : 0;
}

/* With no poller, events and timers are seen only between two Gs. sysmon stands in for the Ps that
 * run one G for long, or have no M. */
static void watch_unpolled(struct look *look, struct cluster *cluster) {
    bool can_be_asked = false;
    FOR_EACH_P_OF (p, cluster) {
        can_be_asked |= switches_since_last_look(p) >= OFTEN;
        if (switches_since_last_look(p) && !global_has(BUSY)) continue;
        p_run_timers(p, look->now);
        look_within(look, timers_earliest(&p->timers) - look->now);
    }
    if (look->now - PEEK(cluster->last_polled) < NETPOLL_PATIENCE) return;
    if (can_be_asked && !PEEK(cluster->poll_is_due))
        STORE(cluster->poll_is_due, true);
    else
        netpoll_once(cluster, look->now);
}

struct watch_verdict watch_ps(nanos now) {
    struct look look = {.now = now, .elapsed = now - watch.last_look, .again_in = NEVER};
    bool lacks_ms = ps_lack_ms();
    watch.last_look = now;
    FOR_EACH_CLUSTER (cluster) {
        if (cluster->pollers)
            cluster_set_alarm(cluster, cluster_earliest_timer(cluster));
        else if (cluster->used)
            watch_unpolled(&look, cluster);
    }
    if (global_has_any()) p_wake();
    m_summon_poller();
    look.has_idle_p = !lacks_ms && ps_have_idle();
    look.woken_unserved = global_length(URGENT) + global_length(WOKEN);
    bool active = false;
    FOR_EACH_P (p) active |= watch_p(&look, p);
    faults_watch(now);
    if (faults_are_frequent(now) && !ps_have_idle()) look_within(&look, 0);

    bool mostly_idle = ps_count_idle() == sched.maxprocs;
    watch.tick = MIN(MAX(2 * watch.tick, TICK), mostly_idle ? IDLE_TICK : LAZY_TICK);
    if (look.again_in <= TICK && !mostly_idle) watch.tick = TICK;
    look_within(&look, runtime.seed ? 100 * MICROSECOND : watch.tick);
    return (struct watch_verdict){look.again_in, !active && look.elapsed >= IDLE_TICK};
}
