/* BARROW_MAXGS. */
#pragma once
#include "interpose/task/task.h"
#include "runtime/monitor/limits.h"

struct g *g_create_if_below(struct thread *creator, uint32_t cap);

/* g_create for a new thread of the program. NULL at the cap too. */
static inline struct g *g_create_within_cap(struct thread *creator) {
    uint32_t cap = PEEK(limits_max_gs);
    return UNLIKELY(cap) ? g_create_if_below(creator, cap) : g_create(0);
}
