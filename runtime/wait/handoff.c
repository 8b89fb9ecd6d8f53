/* Entering a call only marks the P with a token. Whoever swaps the token for zero has the P: the M
 * when it returns, or sysmon when the call has lasted.
 *
 * A kind of call that has been sleeping hands its P off at once. That is measured by the kernel's
 * count of voluntary switches, on a sample of calls: by the clock alone, a call on a crowded CPU
 * looks slow too, and more threads would be the wrong cure. So the clock only raises a suspicion,
 * and the next few calls of that kind are then measured. */
#include "runtime/wait/handoff.h"

#include "runtime/core/poke.h"
#include "runtime/core/trace.h"

#include <sys/resource.h>

/* Sleepiness is microseconds slept, less what hand-offs would have cost. Below zero, it counts the
 * calls that are still to be measured on suspicion. */
enum { HANDOFF_COST = 20, MOST_SLEEPINESS = 500, SUSPECT = -4 };
enum { SAMPLE_QUICK = 64, SAMPLE_SLEEPY = 8, UNCOUNTED = -1 };

static long voluntary_switches(void) {
    struct rusage usage = {0};
    sys(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static APART void sample_begin(struct m *m, int sleepiness) {
    m->calls_to_sample = (int)(random_next(&m->random) % (2UL * SAMPLE_QUICK));
    m->sample_sleeps = sleepiness ? voluntary_switches() : UNCOUNTED;
    m->sample_began = clock_now();
}

static void suspect(int16_t *sleepiness) {
    if (*sleepiness <= 0) *sleepiness = SUSPECT;
}

/* Ms race on the value, and a lost update does no harm. */
static APART void sample_end(struct m *m) {
    nanos took = (clock_now() - m->sample_began) / MICROSECOND;
    int16_t *sleepiness = m->call_sleepiness, was = *sleepiness;
    m->sample_began = 0;
    if (m->sample_sleeps == UNCOUNTED) {
        if (took > HANDOFF_COST) suspect(sleepiness);
    } else if (took > HANDOFF_COST && voluntary_switches() != m->sample_sleeps) {
        *sleepiness = (int16_t)MIN(MAX(was, 0) + took - HANDOFF_COST, MOST_SLEEPINESS);
    } else {
        *sleepiness = (int16_t)(was < 0 ? was + 1 : MAX(was - HANDOFF_COST, 0));
    }
}

static APART void hand_off(struct m *m, struct p *p) {
    struct g *g = m->current; /* read once: the call may have ended by now */
    COUNT_EVENT(m_self(), HANDOFFS);
    trace(BARROW_EVENT_HANDOFF, m, p,
          g ? (uint32_t)registers_call_number(&g->record.registers) : 0);
    STORE(p->m, NULL);
    p_hand_off(p);
}

void handoff_disown(struct m *m) {
    if (LIKELY(!m->adopted)) return;
    global_put(m->adopted, URGENT);
    m->adopted = NULL;
    m->woke = true;
}

static bool admit_gripping(struct m *m, struct g *g, struct admission admission) {
    uint8_t turn = ACQUIRE(g->turn);
    if (turn == TURN_QUEUED) return false;
    struct p *p = m->p;
    int sleepiness = admission.sleepiness ? *admission.sleepiness : MOST_SLEEPINESS;
    bool counts = turn == TURN_HELD || !p || sleepiness > 0 ||
                  (!admission.forced && !bound_has_room(admission.lane));
    if (counts && turn == TURN_NONE && !bound_take_turn(g, admission.lane, admission.forced))
        return false;

    handoff_disown(m);
    m_share_work(m);
    g->record.bound = bound_index(admission.lane->bound);
    g->record.wait_since = (uint64_t)PEEK(clock_coarse);
    m->call_lane = admission.lane;
    m->call_sleepiness = admission.sleepiness;
    m->p = NULL;
    if (!counts) {
        m->old_p = p;
        m->call_token = (uint64_t)m->tid << 32 | (uint32_t)(m->call_token + 1);
        RELEASE(p->in_call, m->call_token); /* pairs with handoff_retake */
    } else if (p) {
        hand_off(m, p);
    } else {
        trace(BARROW_EVENT_HANDOFF, m, NULL, (uint32_t)registers_call_number(&g->record.registers));
    }
    if (!admission.sleepiness) return true;
    m->calls_to_sample -= sleepiness > 0 ? SAMPLE_QUICK / SAMPLE_SLEEPY : 1;
    if (sleepiness < 0 || m->calls_to_sample < 0) sample_begin(m, sleepiness);
    return true;
}

static bool admit(struct m *m, struct g *g, struct admission admission) {
    p_grip(m);
    bool admitted = admit_gripping(m, g, admission);
    p_loosen(m);
    return admitted;
}

static void finish(struct m *m, struct g *g, bool adopt) {
    if (m->sample_began) sample_end(m);
    m->probe.made_call = true;
    uint64_t token = m->call_token;
    struct p *p = m->old_p;
    m->old_p = NULL;
    if (p && atomic_compare_exchange_strong(&p->in_call, &token, 0)) {
        m->p = p;
        return;
    }
    m->preempt = false; /* it has made way already */
    /* Making the next queued call itself saves this M a sleep, and another a wake-up. */
    m->adopted = bound_leave(g, adopt && m_is_clean(m) && m != ms.first);
}

bool handoff_begin(struct g *g, struct admission admission) {
    struct m *m = m_self();
    if (g->detached) {
        m_share_work(m);
        if (!admission.sleepiness) handoff_let_go(m);
    } else if (!admit(m, g, admission)) {
        return false;
    }
    g->record.state = BARROW_G_IN_CALL;
    poke_shut_door(m, admission.may_restart);
    return true;
}

void handoff_end(struct g *g) {
    struct m *m = m_self();
    poke_open_door(m);
    g->record.state = BARROW_G_RUNNING;
    if (!g->detached) finish(m, g, true);
}

bool handoff_detach(struct g *g, int16_t *sleepiness) {
    struct admission admission = {.lane = bound_lane(BARROW_BOUND_FOREIGN, 0),
                                  .sleepiness = sleepiness};
    if (!g->detached && !admit(m_self(), g, admission)) return false;
    g->detached++;
    return true;
}

APART void handoff_attach(struct g *g) {
    if (--g->detached == 0) finish(m_self(), g, false);
}

/* The lock keeps the M from ending its turn before that has been counted. */
static struct m *take_token(struct p *p, uint64_t token, bool is_asleep) {
    lock(&bounds.lock);
    struct m *m = atomic_compare_exchange_strong(&p->in_call, &token, 0) ? p->m : NULL;
    if (m) {
        bound_count_locked(m->current, m->call_lane);
        /* A call that was being measured may never return to tell. */
        bool sleeps = *m->call_sleepiness < 0 && is_asleep;
        if (sleeps)
            *m->call_sleepiness = HANDOFF_COST;
        else
            suspect(m->call_sleepiness);
    }
    unlock(&bounds.lock);
    return m;
}

bool handoff_retake(struct p *p, uint64_t token, bool is_asleep) {
    struct m *m = take_token(p, token, is_asleep);
    if (m) hand_off(m, p);
    return m;
}

APART void handoff_let_go(struct m *m) {
    if (m->old_p) handoff_retake(m->old_p, m->call_token, true);
}
