#include "runtime/sched/schedule.h"

#include "runtime/core/cpu_time.h"
#include "runtime/core/delay.h"
#include "runtime/core/trace.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/pin.h"
#include "runtime/sched/warmth.h"
#include "runtime/wait/handoff.h"
#include "runtime/wait/netpoll.h"

enum { LONGEST_STREAK = 64, MOST_PASSED = 64 };

/* Woken Gs go first, but busy ones have a turn of this length in each period. */
#define BUSY_TURN MILLISECOND
#define BUSY_PERIOD (4 * MILLISECOND)

static void take_on(struct m *m, struct g *g) {
    cpu_set_thread_pointer(g->record.fs_base);
    vectors_load(&g->vectors, m->words_left);
    m->words_left = (struct control_words){0};
    STORE(g->m, m);
    g->record.m_tid = m->tid;
    g->record.state = BARROW_G_RUNNING;
    m->current = g;
    m->preempt = false;
    if (UNLIKELY(PEEK(g->marks_m))) m->attention = true;
    if (m->p) STORE(m->p->switches, PEEK(m->p->switches) + 1);
    COUNT_EVENT(m, SWITCHES);
    delay_end(m, g);
    if (UNLIKELY(m_should_probe(m, g))) m_probe_begin(m);
    cpu_time_begin(m);
    trace(BARROW_EVENT_RUN, m, m->p, 0);
}

static void put_down(struct m *m, struct g *g, enum barrow_event_kind why) {
    trace(why, m, m->p, g->record.wait);
    cpu_time_end(m, g);
    if (UNLIKELY(m->probe.is_on)) m_probe_end(m, g);
    m->current = NULL;
    if (UNLIKELY(PEEK(g->marks_m))) runtime.hooks.put_down(g);
    if (why == BARROW_EVENT_EXIT) return;
    g->record.fs_base = cpu_thread_pointer();
    g->left_at = (uint32_t)m->counters[BARROW_COUNT_SWITCHES];
    m->awaits_peer = why == BARROW_EVENT_PARK &&
                     (g->record.wait == BARROW_WAIT_READ || g->record.wait == BARROW_WAIT_POLL);
    m->words_left = vectors_save(&g->vectors, g->exact ? VECTORS_ALL : g->vector_extent);
}

static APART void requeue(struct m *m, struct g *g, enum barrow_event_kind why,
                          enum urgency urgency) {
    put_down(m, g, why);
    g->record.state = BARROW_G_RUNNABLE;
    if (m->p) m->p->yielded = urgency == BUSY;
    delay_begin(m, g);
    m->woke = true;
    struct m *locked_m = PEEK(g->locked_m);
    if (locked_m && locked_m != m && g_needs_no_p(g))
        m_wake(locked_m, NULL);
    else
        global_put(g, urgency);
}

static struct g *pick_busy(struct p *p) {
    struct g *g = global_take(BUSY);
    if (g) STORE(p->busy_g_since, clock_refresh());
    p->busy_passed = 0;
    return g;
}

static bool is_turn_of_busy(struct p *p) {
    if ((p->yielded || global_has(URGENT)) && ++p->busy_passed < MOST_PASSED) return false;
    nanos since = PEEK(clock_coarse) - p->busy_turn_began;
    if (since >= BUSY_PERIOD) p->busy_turn_began = clock_refresh();
    return since >= BUSY_PERIOD || since < BUSY_TURN;
}

static struct g *pick_local(struct p *p) {
    struct g *g = NULL;
    /* Two Gs that wake each other must not shut out the queue behind them. */
    if (LIKELY(p->streak < LONGEST_STREAK && !PEEK(p->streak_too_long)) &&
        (g = run_queue_take_next(&p->queue))) {
        p->streak++;
        return g;
    }
    p->streak = 0;
    STORE(p->streak_too_long, false);
    g = run_queue_pop(&p->queue);
    if (g && run_queue_length(&p->queue) >= LONG_QUEUE) warmth_fetch_ahead(p);
    return g ? g : run_queue_take_next(&p->queue);
}

static APART struct g *pick_global(struct m *m, struct p *p) {
    if (global_has(WOKEN)) {
        global_move_woken(&p->queue, PEEK(sched.maxprocs));
        m->woke = true;
    }
    struct g *g = ++p->picks % 2 ? global_take(URGENT) : NULL;
    if (!g && global_has(BUSY) && is_turn_of_busy(p)) g = pick_busy(p);
    p->yielded = false;
    return g;
}

static struct g *pick(struct m *m, struct p *p) {
    struct g *g;
    if (timers_earliest(&p->timers) - TIMER_HORIZON < PEEK(clock_coarse))
        p_run_timers(p, clock_refresh());
    if (UNLIKELY(PEEK(p->cluster->poll_is_due))) netpoll_once(p->cluster, clock_refresh());
    if (m->awaits_peer && run_queue_length(&p->queue) >= LONG_QUEUE && !PEEK(p->queue.next))
        warmth_poll(p);
    if (UNLIKELY(global_has_any()) && (g = pick_global(m, p))) return g;
    if (LIKELY(g = pick_local(p)) || (g = global_take(URGENT))) return g;
    if (!global_has(BUSY)) return NULL;
    netpoll_if_neglected(p->cluster, clock_refresh(), 50 * MICROSECOND);
    g = pick_local(p);
    return g ? g : pick_busy(p);
}

static APART void give_p_to_owner(struct m *m, struct g *g) {
    m_share_work(m);
    m_wake(PEEK(g->locked_m), g_needs_no_p(g) ? NULL : p_release(m));
}

/* No other M may get to run before a real-time G, so its own M keeps its time. */
static bool wakes_at_deadline(struct m *m) {
    struct g *g = m->owner;
    nanos deadline = g && g_needs_no_p(g) && PEEK(g->timer.heap) ? g->deadline : NEVER;
    if (deadline != NEVER) {
        if (m_sleep(m, MAX(deadline - clock_now(), 0))) return false;
        if (g_claim(g)) {
            if (PEEK(g->locked_m) == m) return true;
            g_ready(g, false);
            m_share_work(m);
        }
    }
    m_sleep(m, NEVER);
    return false;
}

static APART void give_up_p(struct m *m) {
    idle_stop_spinning(m);
    p_hand_off(p_release(m));
}

/* An M that is kept for one G passes its P on, and sleeps until that G is to run. */
static APART struct g *await_owner(struct m *m) {
    if (m->p) {
        struct g *g = p_is_surplus(m->p) ? NULL : pick(m, m->p);
        struct m *locked_m = g ? PEEK(g->locked_m) : NULL;
        if (locked_m == m) return g;
        if (locked_m) {
            give_p_to_owner(m, g);
            if (m->p) return NULL;
        } else {
            if (g && (g = run_queue_put_next(&m->p->queue, g))) global_put(g, URGENT);
            give_up_p(m);
        }
    }
    m_share_work(m);
    if (!wakes_at_deadline(m)) {
        if (m->dismissed) pin_retire(m);
        if (m->given) p_acquire(m, m->given);
    }
    clock_refresh();
    return m->owner;
}

static struct g *find(struct m *m) {
    for (;;) {
        struct g *g = m->adopted;
        if (UNLIKELY(g) && m_is_clean(m)) {
            m->adopted = NULL;
            return g;
        }
        /* In this order: an M is dismissed before it loses its owner. */
        if (UNLIKELY(ACQUIRE(m->owner) || m == ms.first || PEEK(m->dismissed))) {
            handoff_disown(m);
            if ((g = await_owner(m))) return g;
        } else if (!m->p) {
            idle_wait(m);
        } else if (UNLIKELY(p_is_surplus(m->p))) {
            give_up_p(m);
        } else if (LIKELY(g = pick(m, m->p)) || (g = idle_search(m))) {
            if (m->spinning || m->watching) idle_stop_spinning(m);
            if (LIKELY(!PEEK(g->locked_m))) return g;
            give_p_to_owner(m, g);
        }
    }
}

bool schedule_has_others(struct m *m) {
    struct p *p = m->p;
    if (!p) return false;
    nanos now = clock_refresh();
    p_run_timers(p, now);
    netpoll_if_neglected(p->cluster, now, 50 * MICROSECOND);
    return run_queue_has_any(&p->queue) || global_has_any();
}

static bool might_have_to_leave(const struct m *m, struct g *g) {
    return !m->p || (m->preempt | PEEK(m->tenure) | g->runs_without_p) || PEEK(g->locked_m) ||
           runtime.seed;
}

static bool goes_without_p(struct m *m, struct g *g) {
    if (m->preempt) g->runs_without_p = 0;
    if (g_needs_no_p(g)) return PEEK(g->locked_m);
    return g->runs_without_p && bounds_have_spare_ms();
}

/* Whether the G may go on here. If not, it has been queued. */
static APART bool may_enter_program(struct m *m, struct g *g) {
    struct m *locked_m = PEEK(g->locked_m);
    if (g->detached) return true;
    bool is_elsewhere = locked_m && locked_m != m;
    if (!is_elsewhere && goes_without_p(m, g)) {
        handoff_disown(m);
        if (m->p) give_up_p(m);
        m->preempt = false;
        m_go_without_p(m);
        return true;
    }
    if (m->preempt && !is_elsewhere) {
        COUNT_EVENT(m, PREEMPTIONS);
        g->busy = true;
        requeue(m, g, BARROW_EVENT_PREEMPT, BUSY);
        return false;
    }
    if (is_elsewhere || (!m->p && !idle_regain_p(m, g))) {
        if (!m->p && g->lane) bound_await_p(g);
        requeue(m, g, BARROW_EVENT_YIELD, URGENT);
        return false;
    }
    if (runtime.seed && random_next(&m->random) % 16 == 0) {
        requeue(m, g, BARROW_EVENT_YIELD, URGENT);
        return false;
    }
    return true;
}

/* Whether the G is still this M's. */
static INLINE bool follow_step(struct m *m, struct g *g, enum step outcome) {
    if (outcome == STEP_PARK) {
        if (UNLIKELY(g->detached)) handoff_let_go(m);
        put_down(m, g, BARROW_EVENT_PARK);
        if (g_commit_park(m, g)) return false;
        take_on(m, g);
        return true;
    }
    if (PEEK(g->timer.heap)) timer_disarm(&g->timer);
    if (outcome != STEP_MOVE) g->step = NULL;
    if (outcome == STEP_DONE) return true;
    if ((outcome == STEP_YIELD || outcome == STEP_DEFER) && g->detached) return true;
    /* it has no P to yield */
    if (outcome == STEP_EXIT) {
        if (UNLIKELY(g->record.locks)) pin_release_all(g);
        handoff_cancel(g);
        put_down(m, g, BARROW_EVENT_EXIT);
        g_free(g);
    } else if (outcome == STEP_DEFER) {
        put_down(m, g, BARROW_EVENT_YIELD);
        g->record.state = BARROW_G_RUNNABLE;
        g_ready(g, false);
    } else {
        /* Another G locked it elsewhere as it entered a foreign call. Its step starts afresh. */
        if (UNLIKELY(g->detached)) handoff_attach(g);
        requeue(m, g, BARROW_EVENT_YIELD, outcome == STEP_MOVE ? URGENT : BUSY);
    }
    return false;
}

static INLINE struct g *run(struct m *m) {
    p_grip(m);
    for (struct g *g = m->current;;) {
        if (!g) {
            g = find(m);
            take_on(m, g);
            if (UNLIKELY(g->returning)) bound_got_p(g);
        }
        if (g->step) {
            p_loosen(m);
            enum step outcome = g->step(g);
            p_grip(m);
            if (!follow_step(m, g, outcome)) g = NULL;
            if (!g || g->step) continue;
        }
        bool attention = m->attention;
        if (UNLIKELY(attention)) {
            m->attention = false;
            atomic_signal_fence(memory_order_seq_cst);
        }
        /* What a handler caught is this G's, so it is passed on before the G can leave. */
        if (UNLIKELY(attention || PEEK(g->attention))) {
            p_loosen(m);
            runtime.hooks.attend(g);
            p_grip(m);
            if (g->step) continue;
        }
        if (UNLIKELY(might_have_to_leave(m, g)) && !may_enter_program(m, g)) {
            g = NULL;
            continue;
        }
        m_share_work(m);
        p_loosen(m);
        return g;
    }
}

struct g *schedule_run(struct m *m) {
    return run(m);
}

static APART WHOLE struct g *follow_and_run(struct m *m, struct g *g, enum step outcome) {
    p_grip(m);
    follow_step(m, g, outcome);
    return run(m);
}

INLINE struct g *schedule_after_step(struct m *m, struct g *g, enum step outcome) {
    if (outcome != STEP_DONE || UNLIKELY(PEEK(g->timer.heap) || m->attention ||
                                         PEEK(g->attention) || might_have_to_leave(m, g)))
        return follow_and_run(m, g, outcome);
    g->step = NULL;
    m_share_work(m);
    return g;
}

void schedule_first(struct m *m, struct g *g) {
    p_acquire(m, p_take_idle());
    STORE(g->m, m);
    g->record.m_tid = m->tid;
    g->record.state = BARROW_G_RUNNING;
    m->current = g;
    m->in_program = true;
    p_loosen(m);
}

void schedule_m_main(struct m *m) { runtime.hooks.enter_program(schedule_run(m)); }
