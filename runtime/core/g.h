/* A G: one thread of the program.
 *
 * A G has no stack in barrow. The gate saves its registers here and moves to the M's stack, where
 * the G's unfinished work is a `step` function. A step that must wait returns STEP_PARK, and is
 * called again from the top, on any M, after each wake-up. So a step keeps its progress in the G
 * and checks its own condition, and a wake-up for no reason is harmless. */
#pragma once
#include "barrow_layout.h"
#include "runtime/base/list.h"
#include "runtime/base/timer.h"
#include "runtime/core/vectors.h"

enum step {
    STEP_DONE,  /* go on with the program */
    STEP_PARK,  /* call again after g_wake, or at the deadline */
    STEP_MOVE,  /* call again on the M that the G is now locked to */
    STEP_YIELD, /* done, but let others run first */
    STEP_DEFER, /* done, but its turn is over: it goes behind the woken Gs of its P */
    STEP_EXIT,
};

enum turn { TURN_NONE, TURN_QUEUED, TURN_HELD };

struct g {
    struct barrow_g record;

    /* Unless noted, a field belongs to the M that runs the G, or else to whoever queues it. */
    _Alignas(CACHE_LINE) bool exact; /* stopped between any two instructions, not at a call */
    uint8_t vector_extent;           /* enum vector_extent */
    bool busy;                       /* has used up a slice since it last waited */
    _Atomic bool attention;          /* set by anyone: call the attend hook before it runs */
    _Atomic uint32_t wakefulness;    /* see park.c */
    enum step (*step)(struct g *g);
    nanos deadline;
    struct m *_Atomic m;        /* that runs it, or last did */
    struct m *_Atomic locked_m; /* changes under gs.lock */
    struct g *next_runnable;
    _Atomic bool timer_evicts; /* see g_evict_at */
    bool goes_on_waiting;      /* its next park continues the last, for those who ask since when */
    _Atomic bool marks_m;   /* the layer above changes its M for it, through attend and put_down */
    uint8_t warm_runs;      /* in a row, ahead of the queue; see g_wake_for_event */
    uint32_t left_at;       /* its M's count of switches when it last left */
    uint8_t runs_without_p; /* still to come, since it waits for pages; see grip.h */
    _Atomic bool has_own_priority; /* its policy or niceness is not the usual one */
    _Atomic uint8_t priority;      /* if so, the real-time one, or else 0 */
    uint32_t detached;             /* depth of foreign calls, in which it needs no P */
    uint32_t pins;                 /* depth of BARROW_LOCK_ASKED */

    struct timer timer;
    struct vectors vectors;

    /* Its turn at a kernel thread; bounds' lock. */
    struct link queue_link;
    struct lane *lane;
    _Atomic uint8_t turn; /* enum turn */
    bool returning;       /* counted in the bound of `lane` */
    bool keeps_place;     /* left the queue only to run a handler */
    bool turn_on_own_m;   /* its turn takes no M but the one it is locked to */

    uint16_t delay_weight; /* 0 unless its wait in a run queue is being timed; see delay.h */
    nanos runnable_since;

    struct g *next_by_tid, **previous_by_tid; /* its lock */
    _Atomic nanos cpu_reported;
};

CHECK_G_LAYOUT;

extern struct all_gs {
    struct g *_Atomic first; /* NULL once it has exited */
    _Atomic uint32_t locked;

    _Alignas(CACHE_LINE) struct lock lock; /* for locking a G to an M; it goes before a G's lock */
    _Atomic uint32_t peak; /* may miss one that free Gs in Ps' caches sufficed for */
} gs;

/* These read a line of every P. The count is never too low. */
uint32_t gs_count(void);
uint64_t gs_started(void);

/* Tids but the first G's lie where the kernel has none, and below where clock ids overflow. */
enum { G_TID_FIRST = 1 << 22, G_TID_END = 1 << 28 };

bool gs_start(void);
void gs_stop(void);

/* A runnable G in no queue, with a new tid unless one is given. Its registers are left to the
 * caller, and all that follows struct g is zeros. NULL if memory is short. */
struct g *g_create(int tid);

/* Makes it impossible to find, and returns whether it was the last. Its step then returns
 * STEP_EXIT.
 */
bool g_withdraw(struct g *g);
void g_free(struct g *g);

/* Finds a G and takes its lock, under which it does not exit; or returns NULL. Gs may share a lock,
 * so nobody holds two. */
struct g *g_lock(int tid);
void g_lock_own(const struct g *g); /* for one that cannot exit meanwhile */
void g_unlock(const struct g *g);

/* Visits each G under its lock, but may miss those that start meanwhile. It stops at the G for
 * which `visit` is true, and returns that pointer, which may be stale. */
struct g *gs_visit(bool (*visit)(struct g *g, void *), void *argument);

extern struct barrow_chunk *barrow_g_chunks;
