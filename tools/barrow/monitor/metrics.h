/* The numbers of a reading by name, so that stat's formats agree. */
#pragma once
#include "monitor/census.h"
#include "monitor/identity.h"

struct metric {
    const char *name, *help;
    bool is_counter;
    uint64_t value;
};

/* The first few are true of any process, and the rest only of one that is active. */
enum { NATIVE_METRIC_COUNT = 4, METRIC_COUNT = 21 + BARROW_COUNTER_COUNT };

/* Fills all, and gives how many apply. */
size_t metrics_of(const struct reading *reading, struct metric metrics[METRIC_COUNT]);

/* All that stat exports of one process. */
struct survey {
    struct reading reading;
    struct census census;
    struct identity identity;
    const char *verdict; /* its kind, or NULL if that was not asked for or could not be found */
};
