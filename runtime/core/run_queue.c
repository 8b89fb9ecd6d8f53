#include "runtime/core/run_queue.h"

struct g *run_queue_steal(struct run_queue *thief, struct run_queue *victim) {
    uint32_t tail = PEEK(thief->tail);
    for (;;) {
        uint32_t head = ACQUIRE(victim->head), length = ACQUIRE(victim->tail) - head;
        if (length == 0) return NULL;
        if (length > RUN_QUEUE_SLOTS) continue; /* the head moved between the two reads */
        uint32_t count = length - length / 2;
        struct g *first = PEEK(victim->slots[head % RUN_QUEUE_SLOTS]);
        for (uint32_t i = 1; i < count; i++)
            STORE(thief->slots[(tail + i - 1) % RUN_QUEUE_SLOTS],
                  PEEK(victim->slots[(head + i) % RUN_QUEUE_SLOTS]));
        /* The copies are good only if the head has not moved, and nobody sees them until then. */
        if (!atomic_compare_exchange_strong(&victim->head, &head, head + count)) continue;
        RELEASE(thief->tail, tail + count - 1);
        return first;
    }
}
