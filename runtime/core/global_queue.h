/* Runnable Gs that belong to no P. A G that one G or event wakes for another on a P never comes
 * here, so the lock is not on the path of a switch. */
#pragma once
#include "runtime/core/g.h"
#include "runtime/core/run_queue.h"

enum urgency {
    URGENT, /* back from a call, so others may be waiting for it: it has every second pick */
    WOKEN,  /* by an M without a P: it joins the end of some P's queue */
    BUSY,   /* used up a slice, or yielded */
    URGENCIES,
};

extern struct global_queues {
    _Alignas(CACHE_LINE) _Atomic uint32_t lengths[URGENCIES]; /* read without the lock */
    _Alignas(CACHE_LINE) struct lock lock;
    struct {
        struct g *first, *last;
    } queues[URGENCIES];
} global;

static inline uint32_t global_length(enum urgency urgency) { return PEEK(global.lengths[urgency]); }
static inline bool global_has(enum urgency urgency) { return global_length(urgency); }

static inline bool global_has_any(void) {
    return global_length(URGENT) | global_length(WOKEN) | global_length(BUSY);
}

void global_put(struct g *g, enum urgency urgency);
struct g *global_take(enum urgency urgency);

/* Moves one of that many shares of the woken Gs to the end of the caller's own queue. */
void global_move_woken(struct run_queue *own, uint32_t shares);

/* Empties a queue whose P cannot run them. */
void global_take_over(struct run_queue *queue);
