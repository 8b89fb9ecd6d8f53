/* A P's runnable Gs: a ring that only its owner adds to, and a slot for the G to run next.
 *
 * A full ring is replaced by a larger one, so Gs run in their order of arrival however many there
 * are. The old one is left as it was, since a thief may still be reading it. */
#pragma once
#include "runtime/base/base.h"

struct g;

enum { RUN_QUEUE_SLOTS = 256 }; /* at first */

struct run_ring {
    uint32_t mask;
    struct g *_Atomic *slots;
};

struct run_queue {
    _Atomic uint32_t head;         /* advanced by the owner and by thieves */
    _Atomic uint32_t tail;         /* written by the owner alone */
    struct g *_Atomic next;        /* filled by the owner alone, emptied by anyone */
    struct run_ring *_Atomic ring; /* replaced by the owner; others read it after `tail` */
    struct run_ring first_ring;
    struct g *_Atomic first_slots[RUN_QUEUE_SLOTS];
};

void run_queue_start(struct run_queue *queue);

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

static inline struct g *_Atomic *run_queue_slot(struct run_queue *queue, uint32_t position) {
    struct run_ring *ring = ACQUIRE(queue->ring);
    return &ring->slots[position & ring->mask];
}

bool run_queue_grow(struct run_queue *queue);

/* False if it is full, and there is no memory for a larger ring. */
static inline bool run_queue_push(struct run_queue *queue, struct g *g) {
    uint32_t tail = PEEK(queue->tail);
    if (UNLIKELY(tail - ACQUIRE(queue->head) > PEEK(queue->ring)->mask) && !run_queue_grow(queue))
        return false;
    STORE(*run_queue_slot(queue, tail), g);
    RELEASE(queue->tail, tail + 1); /* publishes the slot to thieves */
    return true;
}

static inline struct g *run_queue_pop(struct run_queue *queue) {
    for (uint32_t head = ACQUIRE(queue->head); head != ACQUIRE(queue->tail);) {
        struct g *g = PEEK(*run_queue_slot(queue, head));
        if (atomic_compare_exchange_weak(&queue->head, &head, head + 1)) return g;
    }
    return NULL;
}

/* The G that has that many before it, or NULL. Only a hint: it may have been stolen already. */
static inline struct g *run_queue_peek(struct run_queue *queue, uint32_t before) {
    uint32_t head = PEEK(queue->head);
    return PEEK(queue->tail) - head > before ? PEEK(*run_queue_slot(queue, head + before)) : NULL;
}

/* Moves half of the victim's ring to the caller's empty one, and returns one of those Gs. */
struct g *run_queue_steal(struct run_queue *thief, struct run_queue *victim);
