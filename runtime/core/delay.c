#include "runtime/core/delay.h"

#define SAMPLE_EVERY MILLISECOND

enum { MOST_THINNING = 12 };

COLD void delay_begin_sample(struct m *m, struct g *g) {
    struct delay_sampler *sampler = &m->sampler;
    g->runnable_since = clock_now();
    g->delay_weight = (uint16_t)(1U << sampler->thinning);
    nanos gap = g->runnable_since - sampler->last;
    sampler->last = g->runnable_since;
    if (gap < SAMPLE_EVERY / 2 && sampler->thinning < MOST_THINNING) sampler->thinning++;
    for (; gap > 2 * SAMPLE_EVERY && sampler->thinning; gap /= 2) sampler->thinning--;
    /* At random, so as not to keep step with the program. */
    sampler->countdown = (int32_t)(random_next(&m->random) % ((2U << sampler->thinning) - 1));
}

COLD void delay_end_sample(struct m *m, struct g *g) {
    uint64_t weight = g->delay_weight;
    g->delay_weight = 0;
    if (!m->p) return;
    uint64_t delay = (uint64_t)(clock_now() - g->runnable_since);
    int bucket = 0;
    while (bucket < BARROW_DELAY_BUCKETS - 1 && delay > BARROW_DELAY_LIMIT(bucket)) bucket++;
    m->p->delays.buckets[bucket] += weight;
    m->p->delays.sum += weight * delay;
}

void delays_sum(struct barrow_delays *sum) {
    *sum = (struct barrow_delays){0};
    FOR_EACH_P (p) {
        for (int i = 0; i < BARROW_DELAY_BUCKETS; i++) sum->buckets[i] += p->delays.buckets[i];
        sum->sum += p->delays.sum;
    }
}
