/* A wake-up may come at any moment after a step has made itself findable, even before the step has
 * returned. One word settles who runs the G:
 *
 *   AWAKE --commit--> PARKED --wake--> AWAKE      the waker queues it
 *   AWAKE --wake--> NOTIFIED --commit--> AWAKE    the parker calls the step again
 *
 * tests/models/park.pml checks that no wake-up is lost and no G is queued twice. */
#include "runtime/core/park.h"

#include "runtime/core/delay.h"
#include "runtime/core/poke.h"

enum { AWAKE, PARKED, NOTIFIED };

/* A P that runs Gs looks at its timers between them. The alarm is for an idle one to take over. */
static void arm_timer(struct m *m, struct g *g) {
    if (PEEK(g->timer.heap) && g->timer.when == g->deadline) return;
    struct p *p = m->p ? m->p : sched.ps;
    timer_disarm(&g->timer);
    timer_arm(&p->timers, &g->timer, g->deadline);
    if (!m->p) atomic_thread_fence(memory_order_seq_cst); /* pairs with cluster_alarm_rang */
    if (!m->p || (g->deadline - TIMER_HORIZON < PEEK(clock_coarse) && PEEK(p->cluster->pollers)))
        cluster_set_alarm(p->cluster, g->deadline);
}

void g_evict_at(struct g *g, nanos deadline) {
    STORE(g->timer_evicts, deadline != NEVER);
    g->deadline = deadline;
    if (deadline != NEVER) arm_timer(m_self(), g);
}

bool g_commit_park(struct m *m, struct g *g) {
    uint8_t reason = g->record.wait;
    if (g->deadline != NEVER) arm_timer(m, g);
    g->record.state = BARROW_G_WAITING;
    if (!g->goes_on_waiting) g->record.wait_since = (uint64_t)PEEK(clock_coarse);
    g->goes_on_waiting = false;
    g->busy = false;
    uint32_t state = AWAKE;
    if (atomic_compare_exchange_strong(&g->wakefulness, &state, PARKED)) {
        m->waiting[reason]++;
        return true;
    }
    atomic_exchange(&g->wakefulness, AWAKE);
    return false;
}

bool g_claim(struct g *g) {
    /* It writes even if already NOTIFIED, to order the caller's news before the next step. */
    uint32_t state = PARKED;
    while (!atomic_compare_exchange_weak(&g->wakefulness, &state,
                                         state == PARKED ? AWAKE : NOTIFIED)) {
    }
    if (state != PARKED) return false;
    m_self()->waiting[g->record.wait]--;
    g->record.state = BARROW_G_RUNNABLE;
    return true;
}

/* Saves a locked G the detour through a run queue and another M. */
static bool ready_directly(struct g *g, struct m *locked_m) {
    struct p *p = NULL;
    if (!g->detached && !g_needs_no_p(g) && !(p = p_take_idle())) return false;
    m_wake(locked_m, p); /* the G runs from here on, so nothing of it is read again */
    return true;
}

static void enqueue(struct m *m, struct g *g, bool next) {
    struct p *p = m->p;
    if (UNLIKELY(runtime.seed)) {
        uint64_t choice = random_next(&m->random) % 4;
        next = choice < 2;
        if (choice == 3) p = NULL;
    }
    if (p && next) {
        g_fetch_early(g);
        STORE(p->handovers, PEEK(p->handovers) + 1);
        g = run_queue_put_next(&p->queue, g);
    }
    if (g && !(p && run_queue_push(&p->queue, g))) global_put(g, WOKEN);
}

void g_ready(struct g *g, bool next) {
    struct m *m = m_self(), *locked_m = PEEK(g->locked_m);
    delay_begin(m, g);
    if (UNLIKELY(locked_m) && ready_directly(g, locked_m)) return;
    bool gripped = PEEK(m->grips);
    m->woke = true;
    p_grip(m);
    enqueue(m, g, next);
    if (!gripped) p_loosen(m);
}

void g_wake(struct g *g) {
    if (g_claim(g)) g_ready(g, true);
}

void g_wake_behind(struct g *g) {
    if (g_claim(g)) g_ready(g, false);
}

/* A G that ran a moment ago runs much faster than one that has waited its turn. It may go first a
 * few times in a row, and all such Gs together four times for each three that leave the queue. So
 * those in the queue wait at most 2.3 times as long as a fair turn. */
static bool pay_for_warm_run(struct p *p, const struct g *g) {
    enum { MOST_IN_A_ROW = 2, EARNED_BY_A_PICK = 4, PRICE = 3, MOST_SAVED_UP = 16 * PRICE };
    uint32_t earned = PEEK(p->queue.head) * EARNED_BY_A_PICK;
    uint32_t credit = earned - p->warmth.paid_until;
    if (g->warm_runs >= MOST_IN_A_ROW || credit < PRICE) return false;
    p->warmth.paid_until = earned - MIN(credit, MOST_SAVED_UP) + PRICE;
    return true;
}

static bool may_go_first(struct m *m, struct g *g) {
    enum { RECENT = 16 };
    struct p *p = m->p;
    if (!p || PEEK(g->m) != m || run_queue_length(&p->queue) < LONG_QUEUE ||
        (uint32_t)m->counters[BARROW_COUNT_SWITCHES] - g->left_at > RECENT)
        return false;
    p->warmth.found = true;
    return !PEEK(p->queue.next) && pay_for_warm_run(p, g);
}

APART bool g_may_take_another_turn(struct g *g) {
    struct m *m = m_self();
    bool gripped = PEEK(m->grips), may = true;
    p_grip(m);
    if (m->p && !PEEK(g->locked_m) && run_queue_length(&m->p->queue) >= LONG_QUEUE) {
        may = pay_for_warm_run(m->p, g);
        g->warm_runs = may ? g->warm_runs + 1 : 0;
    }
    if (!gripped) p_loosen(m);
    return may;
}

void g_wake_for_event(struct g *g) {
    if (!g_claim(g)) return;
    bool first = may_go_first(m_self(), g);
    g->warm_runs = first ? g->warm_runs + 1 : 0;
    g_ready(g, first);
}

void p_run_timers(struct p *p, nanos now) {
    /* A limit keeps a crowd of sleepers from holding up this M; the rest stay due. */
    struct timer *timer;
    for (int left = RUN_QUEUE_SLOTS / 2; left && (timer = timers_take_due(&p->timers, now));
         left--) {
        struct g *g = CONTAINER_OF(timer, struct g, timer);
        if (UNLIKELY(PEEK(g->timer_evicts))) poke_evict(PEEK(g->m));
        g_wake_behind(g);
    }
}

void cluster_run_timers(struct cluster *cluster, nanos now) {
    FOR_EACH_P_OF (p, cluster) p_run_timers(p, now);
}

void m_share_work_slowly(struct m *m) {
    struct p *p = m->p;
    m->woke = false;
    /* The waker of a lone G often parks next, so a watching M will do; see idle.c. */
    if (!p || run_queue_length(&p->queue) || global_has_any() ||
        (PEEK(p->queue.next) && !PEEK(sched.watching) && !PEEK(sched.spinning)))
        p_wake();
}
