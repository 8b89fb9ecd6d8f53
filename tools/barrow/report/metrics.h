/* The numbers of a summary by name, so that stat's formats agree. */
#pragma once
#include "target/process.h"

struct reading {
    struct process process;
    struct barrow_summary summary;
    int64_t uptime;
};

struct metric {
    const char *name, *help;
    bool is_counter;
    uint64_t value;
};

enum { METRIC_COUNT = 17 + BARROW_COUNTER_COUNT };

/* Refreshes a reading whose process is open. False once the process has gone. */
bool reading_update(struct reading *reading);
void metrics_of(const struct reading *reading, struct metric metrics[METRIC_COUNT]);

/* Gs that wait for their turn at a kernel thread. */
uint64_t reading_queued_gs(const struct reading *reading);
/* How fast a counter grew between two readings, per second. */
double reading_rate(const struct reading *before, const struct reading *now, uint64_t from,
                    uint64_t to);
#define RATE_OF(before, now, field)                                                                \
    reading_rate(before, now, (before)->summary.field, (now)->summary.field)
