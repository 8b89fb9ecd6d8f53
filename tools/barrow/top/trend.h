/* How each crowd of threads has grown over the last minute or so. */
#pragma once
#include "monitor/census.h"

enum { TREND_STEPS = 7 };

/* Zeroed, it has seen nothing. */
struct trends {
    struct census past[TREND_STEPS]; /* only their crowds; the oldest first */
    size_t count;
};

void trends_note(struct trends *trends, const struct census *census);
/* Since the oldest census that is kept. */
long trends_growth(const struct trends *trends, const struct crowd *crowd);
