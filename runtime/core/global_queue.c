#include "runtime/core/global_queue.h"

struct global_queues global PER_PROCESS;

APART void global_put(struct g *g, enum urgency urgency) {
    g->next_runnable = NULL;
    lock(&global.lock);
    if (global.queues[urgency].first)
        global.queues[urgency].last->next_runnable = g;
    else
        global.queues[urgency].first = g;
    global.queues[urgency].last = g;
    global.lengths[urgency]++; /* also the fence that idle.c counts on */
    unlock(&global.lock);
}

APART struct g *global_take(enum urgency urgency) {
    if (!global_has(urgency)) return NULL;
    lock(&global.lock);
    struct g *g = global.queues[urgency].first;
    if (g) {
        global.queues[urgency].first = g->next_runnable;
        STORE(global.lengths[urgency], global_length(urgency) - 1);
    }
    unlock(&global.lock);
    return g;
}

APART void global_move_woken(struct run_queue *own, uint32_t shares) {
    lock(&global.lock);
    uint32_t length = global_length(WOKEN);
    for (uint32_t left = MIN(length / shares + 1, RUN_QUEUE_SLOTS); left && length; left--) {
        struct g *g = global.queues[WOKEN].first, *after = g->next_runnable;
        if (!run_queue_push(own, g)) break; /* from here a thief may be running it */
        global.queues[WOKEN].first = after;
        length--;
    }
    STORE(global.lengths[WOKEN], length);
    unlock(&global.lock);
}

void global_take_over(struct run_queue *queue) {
    for (struct g *g; (g = run_queue_take_next(queue)) || (g = run_queue_pop(queue));)
        global_put(g, WOKEN);
}
