/* A P: one of GOMAXPROCS permits to run the program's code, with its queue and timers. And `sched`:
 * the Ps and Ms that are idle, and the Gs that belong to no P. */
#pragma once
#include "runtime/core/m.h"
#include "runtime/core/run_queue.h"

struct p {
    /* Written by its M alone. */
    _Alignas(CACHE_LINE) struct m *_Atomic m;
    _Atomic uint64_t switches;
    _Atomic uint64_t in_call;     /* its M's call_token, or 0; whoever zeroes that has the P */
    _Atomic uint32_t handovers;   /* times that `queue.next` was filled */
    uint32_t streak;              /* picks of `queue.next` in a row */
    _Atomic bool streak_too_long; /* set by sysmon too */
    uint32_t picks;               /* made while a global queue had Gs */
    uint32_t busy_passed;         /* picks in a row for which the busy Gs had to stand back */
    bool yielded;                 /* its last G was preempted or yielded, and another should run */
    nanos busy_turn_began;
    _Atomic nanos busy_g_since; /* when it last picked a busy G */
    struct run_queue queue;
    _Alignas(CACHE_LINE) struct timer_heap timers;

    int id;
    bool to_spin, retired; /* sched.lock */
    struct link link;      /* sched.lock */

    _Alignas(CACHE_LINE) struct barrow_delays delays; /* written by its M alone */
};

/* Gs that are runnable on any P. */
enum urgency {
    URGENT,   /* back from a call, or woken by an M without a P */
    OVERFLOW, /* a P's queue was full */
    BUSY,     /* used up a slice, or yielded */
    URGENCIES,
};

struct global_queue {
    struct g *first, *last;
    _Atomic uint32_t length;
};

extern struct sched {
    struct p *ps;
    _Atomic uint32_t maxprocs, ps_used; /* a P beyond maxprocs may still have timers */

    _Alignas(CACHE_LINE) _Atomic uint32_t spinning, watching; /* Ms; see idle.c */
    _Atomic uint32_t idle_p_count;

    _Alignas(CACHE_LINE) struct global_queue queues[URGENCIES];

    _Alignas(CACHE_LINE) struct lock lock; /* guards the queues, idle_p_count and all below */
    struct list idle_ps, idle_ms;
    struct list wanting; /* Ps that have work and wait for an M */
    _Atomic uint32_t wanting_count, idle_m_count, pollers;
    _Atomic uint32_t starting;   /* new Ms that have yet to look at `wanting`; rises unguarded */
    _Atomic bool sleeper_wanted; /* the next of those should not poll; unguarded */
    _Atomic nanos timer_duty;    /* when some poller will wake up, or 0 */
} sched;

#define FOR_EACH_P(name)                                                                           \
    for (struct p *name = sched.ps; name < sched.ps + PEEK(sched.ps_used); (name)++)

bool ps_start(unsigned count);
void ps_stop(void);
void ps_resize(unsigned count);

static inline void p_acquire(struct m *m, struct p *p) {
    ASSERT(!m->p && !p->m);
    m->p = p;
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

/* The `_locked` ones need sched.lock. */
struct p *p_take_idle(void);
struct p *p_take_idle_locked(void);
void p_put_idle_locked(struct p *p);
struct p *p_take_wanting_locked(void);

/* Gives a P that has no M to one, if there is anything for it to do. */
void p_hand_off(struct p *p);

/* There is new work: sets an idle P looking for it, unless one is looking already. */
void p_wake(void);

/* Finds Ms for the Ps that want one. */
void ps_find_ms(void);

/* Whether some P wants an M and none is on its way. The Gs of such Ps then go to a global queue. */
bool ps_lack_ms(void);

static inline bool global_has(enum urgency urgency) { return PEEK(sched.queues[urgency].length); }

static inline bool global_has_any(void) {
    return global_has(URGENT) || global_has(OVERFLOW) || global_has(BUSY);
}

void global_put(struct g *g, enum urgency urgency);

/* Returns one G, and moves up to `extra` more to the P's queue. */
struct g *global_take(struct p *p, enum urgency urgency, uint32_t extra);

bool ps_have_queued_work(void);
bool ps_have_waiting_handover(void);
nanos ps_earliest_timer(void);

/* Whether no poller would wake up in time for the earliest. */
bool ps_have_unattended_timers(void);
