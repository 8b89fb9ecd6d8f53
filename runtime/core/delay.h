/* Scheduling delay: how long a G stays runnable before it runs. Only a sample is timed. Each M
 * thins its sample out until it takes about one in a millisecond, and a sample counts for as many
 * Gs as it stands for, so that quiet times weigh no more than they should. */
#pragma once
#include "runtime/core/p.h"

void delay_begin_sample(struct m *m, struct g *g);
void delay_end_sample(struct m *m, struct g *g);

/* The M is about to queue the G. */
static inline void delay_begin(struct m *m, struct g *g) {
    if (UNLIKELY(--m->sampler.countdown < 0)) delay_begin_sample(m, g);
}

/* The M is about to run it. */
static inline void delay_end(struct m *m, struct g *g) {
    if (UNLIKELY(g->delay_weight)) delay_end_sample(m, g);
}

void delays_sum(struct barrow_delays *sum);
