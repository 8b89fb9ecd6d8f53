#include "runtime/core/p.h"

#include "runtime/base/pool.h"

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
    for (; sched.ps_used < count; sched.ps_used++) {
        struct p *p = &sched.ps[sched.ps_used];
        p->id = (int)sched.ps_used;
        p->cluster = cluster_of_p(sched.ps_used);
        p->retired = true;
        run_queue_start(&p->queue);
    }
    sched.maxprocs = count;
    FOR_EACH_P (p)
        if (id_set_remove(&sched.idle, (unsigned)p->id) || atomic_exchange(&p->retired, false))
            p_put_idle(p);
    unlock(&sched.lock);
    if (ps_have_queued_work() || ps_have_waiting_handover()) p_wake();
}

/* It looks at the count again afterwards, since ps_resize may have passed it by meanwhile. */
void p_put_idle(struct p *p) {
    ASSERT(!p->m && !run_queue_has_any(&p->queue));
    for (unsigned id = (unsigned)p->id;;) {
        if (id < sched.maxprocs) {
            id_set_add(&sched.idle, id);
            if (id < sched.maxprocs || !id_set_remove(&sched.idle, id)) return;
        } else {
            p->retired = true;
            if (id >= sched.maxprocs || !atomic_exchange(&p->retired, false)) return;
        }
    }
}

static struct p *take_nearest(struct id_set *set) {
    struct p *last = m_self()->last_p;
    if (last && id_set_remove(set, (unsigned)last->id)) return last;
    int id = last ? id_set_take(set, last->cluster->ps) : -1;
    if (id < 0) id = id_set_take(set, ALL_IDS);
    return id < 0 ? NULL : &sched.ps[id];
}

struct p *p_take_idle(void) {
    struct p *p = take_nearest(&sched.idle);
    if (!p) return NULL;
    if (UNLIKELY(!PEEK(p->cluster->used))) p->cluster->used = true;
    sysmon_wake_if_resting();
    return p;
}

struct p *p_take_wanting(void) {
    return id_set_any(&sched.wanting) ? take_nearest(&sched.wanting) : NULL;
}

bool ps_lack_ms(void) {
    if (ms_lacking() <= 0) return false;
    FOR_EACH_P (p)
        if (id_set_has(&sched.wanting, (unsigned)p->id)) global_take_over(&p->queue);
    return true;
}

static void ask_for_m(struct p *p, bool to_spin) {
    struct cluster *cluster = p->cluster;
    p->to_spin = to_spin;
    id_set_add(&sched.wanting, (unsigned)p->id);
    m_summon_for_p(cluster);
}

APART void p_wake(void) {
    /* Pairs with an M that stops spinning or gives up its P, and then looks at the queues. */
    atomic_thread_fence(memory_order_seq_cst);
    /* A P that goes idle while this counts as a spinner leaves the work to it: hence the loop. */
    for (uint32_t none = 0; ps_have_idle() && !sched.spinning &&
                            atomic_compare_exchange_strong(&sched.spinning, &none, 1);) {
        struct p *p = p_take_idle();
        if (p) {
            ask_for_m(p, true);
            return;
        }
        sched.spinning--;
    }
}

void p_hand_off(struct p *p) {
    ASSERT(!p->m);
    if (p_is_surplus(p)) {
        global_take_over(&p->queue);
    } else if (run_queue_has_any(&p->queue) || global_has_any()) {
        ask_for_m(p, false);
        return;
    }
    p_put_idle(p);
    cluster_set_alarm(p->cluster, cluster_earliest_timer(p->cluster));
    if (ps_have_queued_work() || ps_have_waiting_handover())
        p_wake();
    else
        m_summon_poller();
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

nanos cluster_earliest_timer(const struct cluster *cluster) {
    nanos earliest = NEVER;
    FOR_EACH_P_OF (p, cluster) {
        nanos own = timers_earliest(&p->timers);
        earliest = MIN(earliest, own);
    }
    return earliest;
}
