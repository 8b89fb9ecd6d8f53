/* An M without work is in one of four states:
 *
 *   spinning   it holds a P and tries to steal. While one spins, nobody wakes another.
 *   polling    it sleeps in a cluster's epoll instance. There is about one for each idle P, so that
 *              an event needs no second wake-up.
 *   watching   it polls with a short timeout, because some P keeps handing over from one G to the
 *              next. That P then need not wake it each time, and a G left waiting behind a waker
 *              that goes on running is still stolen soon.
 *   sleeping   on its futex, until it is summoned or has been of no use for some seconds.
 *
 * No wake-up is lost, though only the last state takes a lock. Each side writes first and reads
 * second: a submitter queues, and reads sched.idle and sched.spinning, while an M changes those and
 * then reads the queues; a P joins sched.wanting, and the Ms are counted, while an M counts itself
 * and then reads that set. tests/models/idle.pml checks this. */
#include "runtime/sched/idle.h"

#include "runtime/core/trace.h"
#include "runtime/wait/bound.h"
#include "runtime/wait/netpoll.h"

#define IDLE_LIFETIME (10 * SECOND)
#define WATCH_NAP (100 * MICROSECOND)

/* About what it costs to sleep and be woken. A longer spin would use more CPU than it saves. */
#define LONGEST_SPIN (6 * MICROSECOND)

/* Time for a waker to park, before the G that it woke is taken from it. */
#define HANDOVER_GRACE (3 * MICROSECOND)

/* A round of stealing looks at that many busy Ps, whatever their number. */
enum { MOST_VICTIMS = 8 };

struct victims {
    unsigned count;
    struct victim {
        struct p *p;
        struct g *next;
        uint32_t handovers;
    } each[MOST_VICTIMS];
};

static void spin_until(nanos end) {
    while (clock_now() < end) cpu_relax();
}

static void choose_victims(struct m *m, struct victims *victims) {
    uint32_t count = ACQUIRE(sched.ps_used), start = (uint32_t)(random_next(&m->random) % count);
    victims->count = 0;
    for (uint32_t i = 0; i < count && victims->count < MOST_VICTIMS; i++) {
        struct p *p = &sched.ps[start + i < count ? start + i : start + i - count];
        if (p == m->p || id_set_has(&sched.idle, (unsigned)p->id)) continue;
        victims->each[victims->count++] =
            (struct victim){p, PEEK(p->queue.next), PEEK(p->handovers)};
    }
}

static struct g *count_steal(struct m *m, struct g *g, const struct victim *victim) {
    COUNT_EVENT(m, STEALS);
    trace_steal(m, g, victim->p);
    return g;
}

static struct g *steal(struct m *m, struct victims *victims) {
    struct victim *end = victims->each + victims->count;
    bool any_next = false;
    for (struct victim *victim = victims->each; victim < end; victim++) {
        struct g *g = run_queue_steal(&m->p->queue, &victim->p->queue);
        if (g) return count_steal(m, g, victim);
        any_next |= victim->next != NULL;
    }
    spin_until(clock_now() + (any_next ? HANDOVER_GRACE : MICROSECOND));
    for (struct victim *victim = victims->each; victim < end; victim++) {
        struct g *g = victim->next;
        if (g && PEEK(victim->p->handovers) == victim->handovers &&
            atomic_compare_exchange_strong(&victim->p->queue.next, &g, NULL))
            return count_steal(m, g, victim);
    }
    return NULL;
}

static void set_watching(struct m *m, bool watching) {
    uint32_t nobody = 0;
    if (watching && !m->watching) {
        m->watching = atomic_compare_exchange_strong(&sched.watching, &nobody, 1);
    } else if (!watching && m->watching) {
        m->watching = false;
        sched.watching = 0;
    }
}

APART void idle_stop_spinning(struct m *m) {
    if (!m->spinning && !m->watching) return;
    set_watching(m, false);
    if (m->spinning) sched.spinning--;
    m->spinning = false;
    if (!ps_have_idle()) return;
    if (ps_have_queued_work() || ps_have_waiting_handover())
        p_wake();
    else
        m_summon_poller();
}

/* An M that comes for work which others left to a spinner spins too, so that it calls for the next
 * M if there is more. */
static void start_spinning(struct m *m) {
    m->spinning = true;
    sched.spinning++;
}

static bool take_idle_p_to_spin(struct m *m) {
    struct p *p = sched.spinning ? NULL : p_take_idle();
    if (!p) return false;
    p_acquire(m, p);
    start_spinning(m);
    return true;
}

static bool take_wanting_p(struct m *m) {
    struct p *p = p_take_wanting();
    if (!p) return false;
    p_acquire(m, p);
    m->spinning = p->to_spin;
    return true;
}

static bool has_work(struct p *p) { return run_queue_has_any(&p->queue) || global_has_any(); }

static void give_up_p(struct m *m) {
    struct cluster *cluster = m->p->cluster;
    p_put_idle(p_release(m));
    if (m->spinning) sched.spinning--;
    m->spinning = false;
    cluster_set_alarm(cluster, cluster_earliest_timer(cluster));
    if (ps_have_queued_work() || (!sched.watching && ps_have_waiting_handover()))
        take_idle_p_to_spin(m);
}

/* Whether those Ps have been passing from G to G, more often than a watcher would wake. */
static bool keep_handing_over(struct m *m, const struct victims *victims, nanos now) {
    uint32_t sum = 0;
    for (unsigned i = 0; i < victims->count; i++) sum += PEEK(victims->each[i].p->handovers);
    uint32_t more = sum - m->handovers_seen;
    nanos since = now - m->handovers_seen_at;
    m->handovers_seen = sum;
    m->handovers_seen_at = now;
    return victims->count && since < 4 * WATCH_NAP && more > since / WATCH_NAP;
}

/* Spinning goes on for as long as it has lately been finding work. */
static struct g *spin(struct m *m, nanos now) {
    struct victims victims;
    for (nanos end = now + (m->watching ? 0 : m->spin_budget);;) {
        choose_victims(m, &victims);
        struct g *g = victims.count ? steal(m, &victims) : NULL;
        if (g) m->spin_budget = LONGEST_SPIN;
        if (g || has_work(m->p)) return g;
        if (!victims.count || clock_now() >= end) break;
    }
    m->spin_budget /= 2;
    set_watching(m, keep_handing_over(m, &victims, now));
    return NULL;
}

APART struct g *idle_search(struct m *m) {
    struct p *p = m->p;
    nanos now = clock_refresh();
    /* If the last poll had to wait, this one would find nothing, and the next would follow it. */
    if (m->finds_events && !PEEK(p->cluster->pollers))
        m->finds_events = netpoll_once(p->cluster, now);
    cluster_run_timers(p->cluster, now);
    if (has_work(p)) return NULL;
    unsigned busy = sched.maxprocs - ps_count_idle();
    if (!m->spinning && busy > 1 && 2 * sched.spinning < busy) start_spinning(m);
    struct g *g = m->spinning ? spin(m, now) : NULL;
    if (!m->spinning && busy <= 1) set_watching(m, false);
    if (!g && !has_work(p)) give_up_p(m);
    return g;
}

bool idle_regain_p(struct m *m, struct g *g) {
    if (m->adopted) return false;
    struct p *p = p_take_idle();
    if (p)
        p_acquire(m, p);
    else if (g->locked_m || !take_wanting_p(m))
        return false;
    idle_stop_spinning(m);
    STORE(m->p->switches, PEEK(m->p->switches) + 1);
    clock_refresh();
    trace(BARROW_EVENT_RUN, m, m->p, 0);
    return true;
}

static void poll_in(struct m *m, struct cluster *cluster) {
    struct netpoll_batch batch;
    batch.count = 0;
    cluster->pollers++;
    bool wanted = id_set_any(&sched.wanting);
    if (!wanted) {
        if (clusters.count > 1) m_summon_poller();
        cluster_set_alarm(cluster, cluster_earliest_timer(cluster));
        netpoll_harvest(cluster, &batch, m->watching ? WATCH_NAP : NEVER);
    }
    cluster->pollers--;
    nanos now = clock_refresh();
    STORE(cluster->last_polled, now);
    m->finds_events = batch.count > 1;
    if (!m->last_p || m->last_p->cluster != cluster) m->last_p = &sched.ps[cluster->ps.first];
    struct p *p = take_wanting_p(m) || !(batch.count || m->watching) ? NULL : p_take_idle();
    if (p) p_acquire(m, p);
    netpoll_deliver(cluster, &batch);
    if (m->p && !m->watching && !cluster->pollers && has_work(m->p)) m_summon_poller();
}

static void leave_idle_list(struct m *m) {
    list_remove(&sched.idle_ms, &m->idle_link);
    m->idle = false;
    sched.idle_m_count--;
}

struct m *idle_take_m(void) {
    struct m *taken = NULL;
    lock(&sched.lock);
    FOR_EACH (m, &sched.idle_ms, struct m, idle_link)
        if (!taken && !m->must_stay && !m->has_forked) taken = m;
    if (taken) leave_idle_list(taken);
    unlock(&sched.lock);
    return taken;
}

static void sleep_until_needed(struct m *m) {
    lock(&sched.lock);
    list_prepend(&sched.idle_ms, &m->idle_link);
    m->idle = true;
    sched.idle_m_count++;
    unlock(&sched.lock);
    if (id_set_any(&sched.wanting)) ms_summon_for_ps(); /* perhaps this very one */

    while (!m_sleep(m, IDLE_LIFETIME)) {
        if (m_is_tied(m)) continue;
        lock(&sched.lock);
        bool unwanted = m->idle;
        if (unwanted) leave_idle_list(m);
        unlock(&sched.lock);
        if (!unwanted) continue;
        m_exit_unless_needed(m, bounds_fewest_ms());
        return;
    }
    clock_refresh();
    if (!m->starting) m_wake(m, m->given); /* it was locked in its sleep, and woken for that */
}

/* Every cluster in use has a poller before any has two. */
static struct cluster *cluster_to_poll(struct m *m) {
    if (!ps_have_idle()) return NULL;
    struct cluster *own = m->last_p ? m->last_p->cluster : clusters.all;
    if (!own->pollers) return own;
    struct cluster *other = cluster_without_poller();
    if (other) return other;
    return m->watching || own->pollers < id_set_count(&sched.idle, own->ps) ? own : NULL;
}

APART void idle_wait(struct m *m) {
    bool is_new = m->starting;
    if (is_new) sched.starting--;
    m->starting = false;
    if (take_wanting_p(m)) return;
    if (global_has_any() && take_idle_p_to_spin(m)) return;
    m->woke = false;
    bool as_spare = is_new && PEEK(sched.sleeper_wanted) && !cluster_without_poller() &&
                    atomic_exchange(&sched.sleeper_wanted, false);
    struct cluster *cluster = as_spare ? NULL : cluster_to_poll(m);
    if (cluster)
        poll_in(m, cluster);
    else if (m->watching)
        idle_stop_spinning(m);
    else
        sleep_until_needed(m);
}
