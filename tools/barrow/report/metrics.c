#include "report/metrics.h"

#include <assert.h>
#include <string.h>

bool reading_update(struct reading *reading) {
    if (!process_read_summary(&reading->process, &reading->summary)) return false;
    reading->uptime = process_time_since(&reading->process, reading->process.header.started_at);
    if (reading->uptime < 0) reading->uptime = 0;
    return true;
}

uint64_t reading_queued_gs(const struct reading *reading) {
    uint64_t queued = 0;
    for (size_t i = 0; i < reading->summary.bound_count; i++)
        queued += reading->summary.bounds[i].queued;
    return queued;
}

double reading_rate(const struct reading *before, const struct reading *now, uint64_t from,
                    uint64_t to) {
    int64_t time = now->uptime - before->uptime;
    return time > 0 && to > from ? (double)(to - from) * SECOND / (double)time : 0;
}

void metrics_of(const struct reading *reading, struct metric metrics[METRIC_COUNT]) {
    const struct barrow_summary *s = &reading->summary;
    const struct metric all[] = {
        {"gs", "Threads of the program", false, s->gs},
        {"peak_gs", "Most Gs that there have been at once", false, s->peak_gs},
        {"runnable_gs", "Gs that wait for a P", false, s->runnable_gs},
        {"queued_gs", "Gs that wait for their turn at a kernel thread", false,
         reading_queued_gs(reading)},
        {"locked_gs", "Gs that keep a kernel thread to themselves", false, s->locked_gs},
        {"threads", "Kernel threads", false, reading->process.threads},
        {"peak_threads", "Most kernel threads that there have been at once", false,
         s->peak_threads},
        {"max_threads", "The limit on kernel threads", false, s->max_threads},
        {"blocked_threads", "Kernel threads in a slow call, without a P", false, s->blocked_ms},
        {"spinning_threads", "Kernel threads that look for work", false, s->spinning_ms},
        {"idle_threads", "Kernel threads kept for reuse", false, s->idle_ms},
        {"polling_threads", "Kernel threads asleep in the netpoller", false, s->polling_ms},
        {"maxprocs", "Ps: how many Gs may run at once", false, s->maxprocs},
        {"idle_ps", "Ps with nothing to run", false, s->idle_ps},
        {"global_queue", "Runnable Gs that belong to no P", false, s->global_queue},
        {"uptime_seconds", "Time since barrow woke", false, (uint64_t)(reading->uptime / SECOND)},
        {"gs_started", "Gs that there have ever been", true, s->gs_started},
#define X(name, text, help) {text, help, true, s->counters[BARROW_COUNT_##name]},
        BARROW_COUNTERS(X)
#undef X
    };
    static_assert(COUNT_OF(all) == METRIC_COUNT, "METRIC_COUNT follows this table");
    memcpy(metrics, all, sizeof all);
}
