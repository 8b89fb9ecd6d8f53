#include "runtime/monitor/watch.h"

#include "runtime/core/cpu_time.h"
#include "runtime/core/poke.h"
#include "runtime/wait/handoff.h"

/* How long a G may run while a woken one waits: if it is known to be busy, and if not. */
#define BUSY_SLICE (250 * MICROSECOND)
#define FRESH_SLICE MILLISECOND
/* And while only other busy Gs wait. */
#define ROTATION (4 * MILLISECOND)

#define CALL_PATIENCE (500 * MICROSECOND)
#define UNWANTED_CALL_PATIENCE (10 * MILLISECOND)
#define FAULT_PATIENCE (20 * MILLISECOND)
/* An M that merely waits for a CPU mostly answers a poke within this. */
#define POKE_PATIENCE (5 * MILLISECOND)

#define TICK MILLISECOND
#define LAZY_TICK (4 * MILLISECOND)
#define IDLE_TICK (10 * MILLISECOND)

/* Ms asleep in page faults cannot be made to queue, so only this many are replaced. */
enum { MOST_REPLACED = 256 };

static struct {
    struct seen {
        uint64_t switches, call;
        nanos since, call_since, poked_at, answered_at, cpu;
    } ps[BARROW_MAX_PS];
    nanos last_look, tick;
} watch PER_PROCESS;

struct look {
    nanos now, elapsed, again_in;
    bool lacks_ms;           /* so idle Ps are of no use */
    uint32_t woken_unserved; /* Gs in the global queues that no idle P is there for */
};

static void look_within(struct look *look, nanos time) {
    look->again_in = MIN(look->again_in, MAX(time, 50 * MICROSECOND));
}

static void watch_call(struct look *look, struct p *p, struct seen *seen, uint64_t call) {
    if (call != seen->call) seen->call_since = look->now;
    seen->call = call;
    bool wanted = run_queue_has_any(&p->queue) || !sched.idle_p_count;
    nanos left = seen->call_since + (wanted ? CALL_PATIENCE : UNWANTED_CALL_PATIENCE) - look->now;
    if (left > 0 || !handoff_retake(p, call)) look_within(look, left);
}

/* A run that is long only because the kernel took the CPU away is not the G's fault. Preempting it
 * would strand any lock that it holds. */
static bool has_used_cpu(struct seen *seen, struct m *m) {
    nanos cpu = clock_of_thread(m->tid);
    if (!seen->cpu) seen->cpu = cpu;
    return cpu - seen->cpu >= FRESH_SLICE / 2;
}

static uint32_t spare_ms(void) {
    uint32_t accounted =
        M_HELPERS + sched.maxprocs + bounds_held_ms() + sched.idle_m_count + sched.pollers;
    return ms.count > accounted ? ms.count - accounted : 0;
}

static void take_p_if_faulting(struct look *look, struct p *p, struct m *m, struct seen *seen) {
    if (look->now - seen->poked_at < POKE_PATIENCE || look->now - seen->since < FAULT_PATIENCE ||
        spare_ms() >= MOST_REPLACED || !poke_take_p(m, p))
        return;
    COUNT_EVENT(m_self(), HANDOFFS);
    STORE(p->m, NULL);
    p_hand_off(p);
}

static void watch_run(struct look *look, struct p *p, struct m *m, struct seen *seen) {
    struct g *g = m->current;
    if (!g) return;
    if (!PEEK(cpu_time_measured)) g->record.cpu_time += (uint64_t)MIN(look->elapsed, IDLE_TICK);
    if (!(PEEK(m->door) & POKED)) seen->answered_at = look->now;
    if (look->now - MAX(seen->since, seen->answered_at) >= POKE_LOST_AFTER) {
        seen->answered_at = look->now;
        if (m->in_program) poke_again(m);
    }
    if (g->attention && seen->since != look->now) poke_g(g);

    bool local = run_queue_has_any(&p->queue);
    if (local) STORE(p->streak_too_long, true);
    if (g->busy || seen->since != look->now) look_within(look, TICK);
    if (sched.idle_p_count && !look->lacks_ms && !p_is_surplus(p)) {
        if (local && seen->since != look->now) p_wake();
        return;
    }
    bool for_woken = local || look->woken_unserved || p_is_surplus(p);
    if (!for_woken && !global_has(BUSY)) return;

    nanos ran = look->now - (g->busy ? PEEK(p->busy_g_since) : seen->since);
    nanos slice = !for_woken ? ROTATION : g->busy ? BUSY_SLICE : FRESH_SLICE;
    bool earned = g->busy || (seen->since != look->now && has_used_cpu(seen, m));
    if (runtime.seed || (ran >= slice && (earned || ran >= FAULT_PATIENCE))) {
        if (poke_preempt(m))
            seen->poked_at = look->now;
        else if (seen->poked_at)
            take_p_if_faulting(look, p, m, seen);
        look->woken_unserved -= !local && look->woken_unserved;
    } else {
        look_within(look, ran < slice ? slice - ran : FRESH_SLICE / 2);
    }
}

/* Returns whether the P has run anything since the last look. */
static bool watch_p(struct look *look, struct p *p) {
    struct seen *seen = &watch.ps[p->id];
    uint64_t switches = PEEK(p->switches), call = PEEK(p->in_call);
    struct m *m = PEEK(p->m);
    bool switched = switches != seen->switches;
    if (switched || !m) *seen = (struct seen){.switches = switches, .since = look->now};
    if (call) watch_call(look, p, seen, call);
    if (m && PEEK(p->m) == m) watch_run(look, p, m, seen);
    return switched || m;
}

/* A P that runs one G for long does not look at its timers, and an idle one has no M to. */
static void fire_timers(struct look *look) {
    FOR_EACH_P (p) {
        struct seen *seen = &watch.ps[p->id];
        bool switching = p->m && PEEK(p->switches) != seen->switches && !global_has(BUSY);
        nanos duty = sched.timer_duty;
        if (switching || (duty && duty <= timers_earliest(&p->timers))) continue;
        p_run_timers(p, look->now);
        look_within(look, timers_earliest(&p->timers) - look->now);
    }
}

struct watch_verdict watch_ps(nanos now) {
    struct look look = {now, now - watch.last_look, NEVER, ps_lack_ms(), 0};
    watch.last_look = now;
    fire_timers(&look);
    if (global_has_any()) p_wake();
    look.woken_unserved = sched.queues[URGENT].length + sched.queues[OVERFLOW].length;
    bool active = false;
    FOR_EACH_P (p) active |= watch_p(&look, p);

    bool mostly_idle = sched.idle_p_count == sched.maxprocs;
    watch.tick = MIN(MAX(2 * watch.tick, TICK), mostly_idle ? IDLE_TICK : LAZY_TICK);
    if (look.again_in <= TICK && !mostly_idle) watch.tick = TICK;
    look_within(&look, runtime.seed ? 100 * MICROSECOND : watch.tick);
    return (struct watch_verdict){look.again_in, !active && look.elapsed >= IDLE_TICK};
}
