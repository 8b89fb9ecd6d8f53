#include "runtime/core/p.h"

#include "runtime/base/pool.h"
#include "runtime/core/wake.h"

struct sched sched PER_PROCESS;

bool ps_start(unsigned count) {
    sched.ps = pages_map(BARROW_MAX_PS * sizeof(struct p));
    if (sched.ps) ps_resize(count);
    return sched.ps;
}

void ps_stop(void) {
    if (sched.ps) pages_unmap(sched.ps, BARROW_MAX_PS * sizeof(struct p));
    memset(&sched, 0, sizeof sched);
}

/* A P beyond the new count retires when it next goes idle or picks a G. */
void ps_resize(unsigned count) {
    lock(&sched.lock);
    sched.maxprocs = count;
    for (; sched.ps_used < count; sched.ps_used++) {
        sched.ps[sched.ps_used].id = (int)sched.ps_used;
        sched.ps[sched.ps_used].retired = true;
    }
    for (struct p *p; (p = OWNER(list_pop(&sched.idle_ps), struct p, link));) p->retired = true;
    sched.idle_p_count = 0;
    for (unsigned id = count; id-- > 0;)
        if (sched.ps[id].retired) p_put_idle_locked(&sched.ps[id]);
    unlock(&sched.lock);
    if (ps_have_queued_work()) p_wake();
}

void p_put_idle_locked(struct p *p) {
    ASSERT(!p->m && !run_queue_has_any(&p->queue));
    p->retired = p_is_surplus(p);
    if (p->retired) return;
    list_prepend(&sched.idle_ps, &p->link);
    sched.idle_p_count++;
}

struct p *p_take_idle_locked(void) {
    struct p *p = OWNER(list_pop(&sched.idle_ps), struct p, link);
    if (!p) return NULL;
    sched.idle_p_count--;
    sysmon_wake_if_resting();
    return p;
}

struct p *p_take_idle(void) {
    if (!sched.idle_p_count) return NULL;
    lock(&sched.lock);
    struct p *p = p_take_idle_locked();
    unlock(&sched.lock);
    return p;
}

struct p *p_take_wanting_locked(void) {
    struct p *p = OWNER(list_pop(&sched.wanting), struct p, link);
    if (p) sched.wanting_count--;
    return p;
}

/* Every M looks at `wanting` before it sleeps, so a P for which none can be made now is served by
 * the next to come free. Counting those on their way keeps a slow start from causing more starts.
 * Releases sched.lock. */
static void find_m_and_unlock(void) {
    struct m *m = OWNER(list_pop(&sched.idle_ms), struct m, idle_link);
    struct p *p = m ? p_take_wanting_locked() : NULL;
    int unserved = (int)(sched.wanting_count - sched.starting), pollers = (int)sched.pollers;
    if (m) {
        m->idle = false;
        sched.idle_m_count--;
    }
    unlock(&sched.lock);
    if (m) {
        m_wake(m, p);
    } else if (unserved > 0) {
        if (pollers) netpoll_kick();
        if (unserved <= pollers || (m_is_clean(m_self()) && m_create(NULL))) return;
        if (m_self() != ms.sysmon) sysmon_wake();
    }
}

void ps_find_ms(void) {
    for (uint32_t wanted = sched.wanting_count; wanted > 0; wanted--) {
        lock(&sched.lock);
        if (!sched.wanting_count) {
            unlock(&sched.lock);
            return;
        }
        find_m_and_unlock();
    }
}

static void global_put_locked(struct g *g, enum urgency urgency) {
    struct global_queue *queue = &sched.queues[urgency];
    g->next_runnable = NULL;
    *(queue->first ? &queue->last->next_runnable : &queue->first) = g;
    queue->last = g;
    STORE(queue->length, PEEK(queue->length) + 1);
}

/* The P has no M, so nothing is added to its queue meanwhile. */
static void drain_locked(struct p *p) {
    for (struct g *g; (g = run_queue_take_next(&p->queue)) || (g = run_queue_pop(&p->queue));)
        global_put_locked(g, URGENT);
}

bool ps_lack_ms(void) {
    if (!sched.wanting_count) return false;
    lock(&sched.lock);
    bool lack = sched.wanting_count > sched.starting + sched.pollers;
    if (lack)
        FOR_EACH (p, &sched.wanting, struct p, link) drain_locked(p);
    unlock(&sched.lock);
    return lack;
}

static void start_and_unlock(struct p *p, bool to_spin) {
    p->to_spin = to_spin;
    list_append(&sched.wanting, &p->link);
    sched.wanting_count++;
    find_m_and_unlock();
}

APART void p_wake(void) {
    /* Pairs with an M that stops spinning or gives up its P, and then looks at the queues. */
    atomic_thread_fence(memory_order_seq_cst);
    uint32_t none = 0;
    if (!sched.idle_p_count || sched.spinning ||
        !atomic_compare_exchange_strong(&sched.spinning, &none, 1))
        return;
    lock(&sched.lock);
    struct p *p = p_take_idle_locked();
    if (p) {
        start_and_unlock(p, true);
        return;
    }
    sched.spinning--; /* under the lock, so that the next P to go idle sees it */
    unlock(&sched.lock);
}

void p_hand_off(struct p *p) {
    ASSERT(!p->m);
    lock(&sched.lock);
    if (p_is_surplus(p)) {
        drain_locked(p);
    } else if (run_queue_has_any(&p->queue) || global_has_any()) {
        start_and_unlock(p, false);
        return;
    }
    p_put_idle_locked(p);
    bool needs_poller = !sched.pollers || ps_have_unattended_timers();
    unlock(&sched.lock);
    if (needs_poller || ps_have_queued_work() || ps_have_waiting_handover()) p_wake();
}

APART void global_put(struct g *g, enum urgency urgency) {
    lock(&sched.lock);
    global_put_locked(g, urgency);
    unlock(&sched.lock);
}

APART struct g *global_take(struct p *p, enum urgency urgency, uint32_t extra) {
    struct global_queue *queue = &sched.queues[urgency];
    if (!global_has(urgency)) return NULL;
    lock(&sched.lock);
    struct g *g = queue->first;
    if (g) {
        uint32_t length = PEEK(queue->length) - 1;
        queue->first = g->next_runnable;
        for (extra = MIN(extra, length / sched.maxprocs); extra > 0; extra--, length--) {
            struct g *after = queue->first->next_runnable; /* a thief may run it at once */
            if (!run_queue_push(&p->queue, queue->first)) break;
            queue->first = after;
        }
        STORE(queue->length, length);
    }
    unlock(&sched.lock);
    return g;
}

bool ps_have_queued_work(void) {
    FOR_EACH_P (p)
        if (run_queue_length(&p->queue)) return true;
    return global_has_any();
}

bool ps_have_waiting_handover(void) {
    FOR_EACH_P (p)
        if (PEEK(p->queue.next)) return true;
    return false;
}

nanos ps_earliest_timer(void) {
    nanos earliest = NEVER;
    FOR_EACH_P (p) {
        nanos own = timers_earliest(&p->timers);
        earliest = MIN(earliest, own);
    }
    return earliest;
}

bool ps_have_unattended_timers(void) {
    nanos duty = sched.timer_duty;
    return ps_earliest_timer() < (duty ? duty : NEVER);
}
