/* A pairing heap of deadlines. Its nodes are embedded, so adding one cannot fail. */
#pragma once
#include "runtime/base/clock.h"
#include "runtime/base/lock.h"

struct timer {
    struct timer_heap *_Atomic heap; /* NULL unless armed; changes under that heap's lock */
    nanos when;
    struct timer *child, *next, *previous; /* a first child's `previous` is its parent */
};

struct timer_heap {
    struct lock lock;
    struct timer *root;
    _Atomic nanos earliest; /* 0 if empty; read without the lock */
};

static inline nanos timers_earliest(struct timer_heap *heap) {
    nanos earliest = PEEK(heap->earliest);
    return earliest ? earliest : NEVER;
}

void timer_arm(struct timer_heap *heap, struct timer *timer, nanos when);

/* Only whoever armed a timer disarms it, from any M. It may have fired already. */
void timer_disarm(struct timer *timer);

/* Removes and returns the earliest timer, if it is due. */
struct timer *timers_take_due(struct timer_heap *heap, nanos now);
