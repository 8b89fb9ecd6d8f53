#include "runtime/core/run_queue.h"

#include "runtime/base/pool.h"

enum { GROWTH = 4 };

void run_queue_start(struct run_queue *queue) {
    queue->first_ring = (struct run_ring){RUN_QUEUE_SLOTS - 1, queue->first_slots};
    STORE(queue->ring, &queue->first_ring);
}

COLD bool run_queue_grow(struct run_queue *queue) {
    size_t count = ((size_t)PEEK(queue->ring)->mask + 1) * GROWTH;
    struct run_ring *larger = pages_map(CACHE_LINE + count * sizeof(struct g *));
    if (!larger) return false;
    *larger = (struct run_ring){(uint32_t)count - 1, (void *)((char *)larger + CACHE_LINE)};
    for (uint32_t at = ACQUIRE(queue->head); at != PEEK(queue->tail); at++)
        STORE(larger->slots[at & larger->mask], PEEK(*run_queue_slot(queue, at)));
    RELEASE(queue->ring, larger);
    return true;
}

struct g *run_queue_steal(struct run_queue *thief, struct run_queue *victim) {
    uint32_t tail = PEEK(thief->tail);
    for (;;) {
        uint32_t head = ACQUIRE(victim->head), length = ACQUIRE(victim->tail) - head;
        if (length == 0) return NULL;
        /* A longer copy would seldom be done before the victim had moved its head. */
        uint32_t count = MIN(length - length / 2, RUN_QUEUE_SLOTS / 2);
        struct g *first = PEEK(*run_queue_slot(victim, head));
        for (uint32_t i = 1; i < count; i++)
            STORE(*run_queue_slot(thief, tail + i - 1), PEEK(*run_queue_slot(victim, head + i)));
        /* The copies are good only if the head has not moved, and nobody sees them until then. */
        if (!atomic_compare_exchange_strong(&victim->head, &head, head + count)) continue;
        RELEASE(thief->tail, tail + count - 1);
        return first;
    }
}
