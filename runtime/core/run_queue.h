/* A P's runnable Gs: a ring that only its owner adds to, and a slot for the G to run next. */
#pragma once
#include "runtime/base/base.h"

struct g;

enum { RUN_QUEUE_SLOTS = 256 };

struct run_queue {
    _Atomic uint32_t head;  /* advanced by the owner and by thieves */
    _Atomic uint32_t tail;  /* written by the owner alone */
    struct g *_Atomic next; /* filled by the owner alone, emptied by anyone */
    struct g *_Atomic slots[RUN_QUEUE_SLOTS];
};

static inline uint32_t run_queue_length(struct run_queue *queue) {
    uint32_t head = ACQUIRE(queue->head); /* first, so that it cannot have passed the tail */
    return ACQUIRE(queue->tail) - head;
}

static inline bool run_queue_has_any(struct run_queue *queue) {
    return run_queue_length(queue) || PEEK(queue->next);
}

static inline struct g *run_queue_take_next(struct run_queue *queue) {
    return PEEK(queue->next) ? atomic_exchange(&queue->next, NULL) : NULL;
}

/* Returns the G that was there. */
static inline struct g *run_queue_put_next(struct run_queue *queue, struct g *g) {
    return atomic_exchange(&queue->next, g); /* also the fence that idle.c counts on */
}

/* False if it is full. */
static inline bool run_queue_push(struct run_queue *queue, struct g *g) {
    uint32_t tail = PEEK(queue->tail);
    if (tail - ACQUIRE(queue->head) == RUN_QUEUE_SLOTS) return false;
    STORE(queue->slots[tail % RUN_QUEUE_SLOTS], g);
    RELEASE(queue->tail, tail + 1); /* publishes the slot to thieves */
    return true;
}

static inline struct g *run_queue_pop(struct run_queue *queue) {
    for (uint32_t head = ACQUIRE(queue->head); head != PEEK(queue->tail);) {
        struct g *g = PEEK(queue->slots[head % RUN_QUEUE_SLOTS]);
        if (atomic_compare_exchange_weak(&queue->head, &head, head + 1)) return g;
    }
    return NULL;
}

/* Moves half of the victim's ring to the caller's empty one, and returns one of those Gs. */
struct g *run_queue_steal(struct run_queue *thief, struct run_queue *victim);
