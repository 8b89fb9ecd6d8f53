#include "runtime/sched/warmth.h"

#include "runtime/wait/netpoll.h"

/* Each few polls that find no warm G double the number of picks before the next. */
enum { MISSES_TO_DOUBLE = 4, MOST_MISSES = 8 * MISSES_TO_DOUBLE };

/* In two stages, since a G's record says where its stack is. */
APART void warmth_fetch_ahead(struct p *p) {
    const struct g *first = run_queue_peek(&p->queue, 0), *second = run_queue_peek(&p->queue, 1);
    if (first) g_fetch_early(first);
    for (size_t at = 0; second && at < runtime.g_size; at += CACHE_LINE)
        __builtin_prefetch((const char *)second + at, 1);
}

APART void warmth_poll(struct p *p) {
    struct warmth *warmth = &p->warmth;
    if (warmth->picks_to_poll && --warmth->picks_to_poll) return;
    warmth->found = false;
    netpoll_once(p->cluster, clock_refresh());
    warmth->misses = warmth->found ? 0 : MIN(warmth->misses + 1, MOST_MISSES);
    warmth->picks_to_poll = (uint16_t)(1U << warmth->misses / MISSES_TO_DOUBLE);
}
