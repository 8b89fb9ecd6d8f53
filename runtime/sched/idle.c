/* An M without work is in one of four states:
 *
 *   spinning   it holds a P and tries to steal. While one spins, nobody wakes another.
 *   polling    it sleeps in the netpoller. There is about one for each idle P, so that an event
 *              needs no second wake-up. One of them has the earliest timer as its timeout.
 *   watching   it polls with a short timeout, because some P keeps handing over from one G to the
 *              next. That P then need not wake it each time, and a G left waiting behind a waker
 *              that goes on running is still stolen soon.
 *   sleeping   on its futex, until it is given a P or has been of no use for some seconds.
 *
 * No wake-up is lost: a submitter queues, fences and reads sched.spinning, while an M leaves that
 * count and then reads the queues. tests/models/idle.pml checks this. */
#include "runtime/sched/idle.h"

#include "runtime/core/trace.h"
#include "runtime/wait/netpoll.h"

#define IDLE_LIFETIME (10 * SECOND)
#define WATCH_NAP (100 * MICROSECOND)
#define LONGEST_SPIN (40 * MICROSECOND)
#define SHORT_SLEEP (100 * MICROSECOND)

/* A short sleep suggests that a longer spin would have caught the event. It would not if the peer
 * was waiting for this very processor, so after a run of failures an M only tries now and then. */
enum { SPIN_TRIALS = 12, SPIN_TRIAL_PERIOD = 256 };

/* Time for a waker to park, before the G that it woke is taken from it. */
#define HANDOVER_GRACE (3 * MICROSECOND)

static void spin_until(nanos end) {
    while (clock_now() < end) cpu_relax();
}

static struct g *steal_handover(struct p *victim) {
    struct g *g = PEEK(victim->queue.next);
    uint32_t handovers = PEEK(victim->handovers);
    if (!g) return NULL;
    spin_until(clock_now() + HANDOVER_GRACE);
    if (PEEK(victim->handovers) != handovers) return NULL;
    return atomic_compare_exchange_strong(&victim->queue.next, &g, NULL) ? g : NULL;
}

static struct g *steal(struct m *m) {
    uint32_t count = PEEK(sched.ps_used), start = (uint32_t)(random_next(&m->random) % count);
    for (int handovers = 0; handovers < 2; handovers++) {
        for (uint32_t i = 0; i < count; i++) {
            struct p *victim = &sched.ps[(start + i) % count];
            if (victim == m->p) continue;
            struct g *g =
                handovers ? steal_handover(victim) : run_queue_steal(&m->p->queue, &victim->queue);
            if (!g) continue;
            COUNT_EVENT(m, STEALS);
            trace_steal(m, g, victim);
            return g;
        }
    }
    return NULL;
}

static uint32_t handovers_elsewhere(const struct p *own) {
    uint32_t sum = 0;
    FOR_EACH_P (p)
        if (p != own) sum += PEEK(p->handovers);
    return sum;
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
    if (sched.idle_p_count && (ps_have_queued_work() || ps_have_waiting_handover())) p_wake();
}

/* An M that comes for work which others left to a spinner spins too, so that it calls for the next
 * M if there is more. */
static void start_spinning(struct m *m) {
    m->spinning = true;
    sched.spinning++;
}

static bool has_work(struct p *p) { return run_queue_has_any(&p->queue) || global_has_any(); }

static void give_up_p(struct m *m) {
    lock(&sched.lock);
    bool late_work = global_has_any();
    if (!late_work) p_put_idle_locked(p_release(m));
    unlock(&sched.lock);
    if (late_work) return;
    if (m->spinning) sched.spinning--;
    m->spinning = false;
    bool missed = ps_have_queued_work() || (!sched.watching && ps_have_waiting_handover());
    struct p *p = missed && !sched.spinning ? p_take_idle() : NULL;
    if (!p) return;
    p_acquire(m, p);
    start_spinning(m);
}

APART struct g *idle_search(struct m *m) {
    struct p *p = m->p;
    if (!m->spinning && 2 * sched.spinning < sched.maxprocs - sched.idle_p_count) start_spinning(m);
    uint32_t handovers = handovers_elsewhere(p);
    nanos now = clock_refresh(), end = now + (m->watching ? 0 : m->spin_budget);
    unsigned failures = m->failed_spins;
    for (;; now = clock_now()) {
        /* A spinner takes an event sooner than a poller can wake up for it. */
        if (!PEEK(sched.pollers) || now < end) netpoll_once(now);
        FOR_EACH_P (other) p_run_timers(other, now);
        if (has_work(p)) return NULL;
        if (!m->spinning) break;
        struct g *g = steal(m);
        if (g) return g;
        if (now >= end) break;
        m->failed_spins = 0; /* unless this spin fails too */
        spin_until(clock_now() + MICROSECOND);
    }
    m->failed_spins = (failures + 1) % SPIN_TRIAL_PERIOD;
    m->spin_budget /= 2;
    if (m->spinning) set_watching(m, handovers_elsewhere(p) != handovers);
    give_up_p(m);
    return NULL;
}

static void start_with(struct m *m, struct p *p, bool counted_spinning) {
    p_acquire(m, p);
    m->spinning = counted_spinning;
}

/* Called with sched.lock, which it releases. */
static void poll_until(struct m *m, nanos deadline, bool has_duty) {
    if (has_duty) sched.timer_duty = deadline;
    sched.pollers++;
    unlock(&sched.lock);

    struct netpoll_batch batch;
    nanos began = clock_now();
    if (m->watching) deadline = MIN(deadline, began + WATCH_NAP);
    netpoll_harvest(&batch, deadline == NEVER ? NEVER : MAX(deadline - began, 0));
    nanos now = clock_refresh();
    if (now - began < SHORT_SLEEP && !m->watching && m->failed_spins < SPIN_TRIALS)
        m->spin_budget = MIN(2 * m->spin_budget + 4 * MICROSECOND, LONGEST_SPIN);

    lock(&sched.lock);
    sched.pollers--;
    if (has_duty) sched.timer_duty = 0;
    struct p *p = p_take_wanting_locked();
    if (p)
        start_with(m, p, p->to_spin);
    else if ((batch.count || now >= deadline) && (p = p_take_idle_locked()))
        start_with(m, p, false);
    unlock(&sched.lock);
    netpoll_deliver(&batch);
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
        if (!taken && !m->must_stay) taken = m;
    if (taken) leave_idle_list(taken);
    unlock(&sched.lock);
    return taken;
}

/* Called with sched.lock, which it releases. */
static void sleep_until_needed(struct m *m) {
    list_prepend(&sched.idle_ms, &m->idle_link);
    m->idle = true;
    sched.idle_m_count++;
    set_watching(m, false); /* under the lock, so that the next P to go idle sees it */
    unlock(&sched.lock);

    while (!m_sleep(m, m->must_stay ? NEVER : IDLE_LIFETIME)) {
        lock(&sched.lock);
        bool unwanted = m->idle;
        if (unwanted) leave_idle_list(m);
        unlock(&sched.lock);
        if (unwanted) m_exit(m);
    }
    clock_refresh();
    if (!m->given || m->owner)
        m_wake(m, m->given); /* it was locked in its sleep, and the wake-up was for that */
    else
        start_with(m, m->given, m->given->to_spin);
}

static bool should_poll(const struct m *m, bool has_duty) {
    return sched.idle_p_count && (sched.pollers < sched.idle_p_count || has_duty || m->watching);
}

APART void idle_wait(struct m *m) {
    lock(&sched.lock);
    bool is_new = m->starting;
    if (is_new) sched.starting--;
    m->starting = false;
    struct p *p = p_take_wanting_locked();
    if (p) {
        start_with(m, p, p->to_spin);
    } else if (global_has_any() && !sched.spinning && (p = p_take_idle_locked())) {
        p_acquire(m, p);
        start_spinning(m);
    } else {
        m->woke = false;
        nanos earliest = ps_earliest_timer(), duty = sched.timer_duty;
        bool has_duty = earliest < (duty ? duty : NEVER);
        bool as_spare = is_new && !has_duty && atomic_exchange(&sched.sleeper_wanted, false);
        if (!as_spare && should_poll(m, has_duty))
            poll_until(m, has_duty ? earliest : NEVER, has_duty);
        else
            sleep_until_needed(m);
        return;
    }
    unlock(&sched.lock);
}
