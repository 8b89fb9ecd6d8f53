/* Scheduling events as Chrome trace JSON, which Perfetto opens: a track for each P, and one for
 * each kernel thread that gave up its P in a call. */
#pragma once
#include "base/map.h"
#include "target/process.h"

#include <stdio.h>

struct event_log {
    struct barrow_event *events;
    size_t count;
    uint64_t lost;
    uint64_t began, ended; /* by the process's clock */
    unsigned maxprocs;
    struct map names; /* from a G's tid to its cleaned name, where known */
};

void timeline_write(FILE *out, const struct process *process, const struct event_log *recording);
