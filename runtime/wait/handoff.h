/* Go's entersyscall and exitsyscall: an M that may block lets its P go on without it. */
#pragma once
#include "runtime/wait/bound.h"

struct admission {
    struct lane *lane;
    int16_t *sleepiness; /* what such calls have been seen to do; NULL if they always wait */
    bool forced;         /* it releases something, so it must not queue */
    bool may_restart;    /* it can be broken off and made again, if others wait for its M */
};

/* False if the G must wait for its turn: the step parks, and asks again. Otherwise the M has no P
 * until the scheduler finds it one, when the step is done. */
bool handoff_begin(struct g *g, struct admission admission);
void handoff_end(struct g *g);

/* Gives up a turn, or a place in the queue, that the G will not use after all. */
static inline void handoff_cancel(struct g *g) {
    if (UNLIKELY(PEEK(g->turn) != TURN_NONE) && !g->detached) bound_leave(g, false);
}

/* The same pair around the program's own code, which then runs locked to its M and without a P.
 * Detach first and lock second, or a G in the queue would hold an M. STEP_MOVE attaches again. */
bool handoff_detach(struct g *g, int16_t *sleepiness);
void handoff_attach(struct g *g);

/* Queues the G that the M had adopted from a bound's queue, if it cannot run that one next. */
void handoff_disown(struct m *m);

/* Takes the P from an M in a call, and hands it off. False if the call has ended.
 * `is_asleep` says that the M has used no CPU time lately. */
bool handoff_retake(struct p *p, uint64_t token, bool is_asleep);

/* The M will certainly wait, so its P need not. */
void handoff_let_go(struct m *m);
