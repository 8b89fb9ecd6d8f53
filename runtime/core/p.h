/* A P: one of GOMAXPROCS permits to run the program's code, with its queue and timers. And `sched`:
 * the Ps that have no M, and the Ms that have nothing to do. */
#pragma once
#include "runtime/core/cluster.h"
#include "runtime/core/global_queue.h"
#include "runtime/core/m.h"
#include "runtime/core/wake.h"

static_assert((int)BARROW_MAX_PS == (int)ID_SET_SIZE, "sets of Ps");

struct p {
    /* Written by its M alone. */
    _Alignas(CACHE_LINE) struct m *_Atomic m;
    _Atomic uint64_t switches;
    _Atomic uint64_t in_call;     /* its M's call_token, or 0; whoever zeroes that has the P */
    _Atomic uint32_t handovers;   /* times that `queue.next` was filled */
    uint32_t streak;              /* picks of `queue.next` in a row */
    _Atomic bool streak_too_long; /* set by sysmon too */
    bool yielded;                 /* its last G was preempted or yielded, and another should run */
    uint32_t picks;               /* made while a global queue had Gs */
    uint32_t busy_passed;         /* picks in a row for which the busy Gs had to stand back */
    struct cluster *cluster;
    struct warmth {
        uint32_t paid_until; /* how much of what the queue's progress has earned is spent */
        uint16_t picks_to_poll;
        uint8_t misses; /* polls in a row that found no warm G */
        bool found;
    } warmth;
    nanos busy_turn_began;
    _Atomic nanos busy_g_since; /* when it last picked a busy G */
    struct run_queue queue;
    _Alignas(CACHE_LINE) struct timer_heap timers;

    int id;
    bool to_spin;         /* it is in sched.wanting, and counted in sched.spinning */
    _Atomic bool retired; /* whoever clears this has the P */

    _Alignas(CACHE_LINE) struct barrow_delays delays; /* written by its M alone */
};

extern struct sched {
    struct p *ps;
    _Atomic uint32_t maxprocs, ps_used; /* a P beyond maxprocs may still have timers */
    _Atomic bool faulting;              /* the process has lately waited for pages; from sysmon */

    _Alignas(CACHE_LINE) struct id_set idle;
    _Atomic uint32_t spinning, watching; /* Ms; see idle.c */

    _Alignas(CACHE_LINE) struct id_set wanting; /* Ps that have work and wait for an M */
    _Atomic uint32_t starting;                  /* Ms on their way to look at `wanting` */
    _Atomic uint32_t idle_m_count;
    _Atomic bool sleeper_wanted; /* the next new M should not poll */

    _Alignas(CACHE_LINE) struct lock lock; /* guards idle_ms, and resizing */
    struct list idle_ms;                   /* those that sleep outside the netpoller */
} sched;

#define FOR_EACH_P(name)                                                                           \
    for (struct p *name = sched.ps; name < sched.ps + ACQUIRE(sched.ps_used); (name)++)

#define FOR_EACH_P_OF(name, cluster)                                                               \
    for (struct p *name = sched.ps + (cluster)->ps.first;                                          \
         name < sched.ps + MIN((cluster)->ps.end, ACQUIRE(sched.ps_used)); (name)++)

bool ps_start(unsigned count);
void ps_stop(void);
void ps_resize(unsigned count);

static inline void p_acquire(struct m *m, struct p *p) {
    ASSERT(!m->p && !p->m);
    m->p = m->last_p = p;
    STORE(p->m, m);
}

static inline struct p *p_release(struct m *m) {
    struct p *p = m->p;
    m->p = NULL;
    STORE(p->m, NULL);
    return p;
}

static inline bool p_is_surplus(const struct p *p) {
    return (unsigned)p->id >= PEEK(sched.maxprocs);
}

static inline bool ps_have_idle(void) { return id_set_any(&sched.idle); }
static inline unsigned ps_count_idle(void) { return id_set_count(&sched.idle, ALL_IDS); }

/* These prefer the calling M's last P, and then a P of the same cluster. */
struct p *p_take_idle(void);
struct p *p_take_wanting(void);

void p_put_idle(struct p *p);

/* Gives a P that has no M to one, if there is anything for it to do. */
void p_hand_off(struct p *p);

/* There is new work: sets an idle P looking for it, unless one is looking already. */
void p_wake(void);

/* Whether some P wants an M and none is on its way. The Gs of such Ps then go to a global queue. */
bool ps_lack_ms(void);

bool ps_have_queued_work(void);
bool ps_have_waiting_handover(void);

nanos cluster_earliest_timer(const struct cluster *cluster);
