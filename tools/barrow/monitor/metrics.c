#include "monitor/metrics.h"

#include <assert.h>
#include <string.h>

size_t metrics_of(const struct reading *reading, struct metric metrics[METRIC_COUNT]) {
    const struct barrow_summary *s = &reading->summary;
    const struct metric all[] = {
        {"program_threads", "The program's threads, on barrow or not", false,
         reading_program_threads(reading)},
        {"threads", "Kernel threads", false, reading->process.threads},
        {"uptime_seconds", "Time since barrow woke, or else since the process started", false,
         (uint64_t)(reading->uptime / SECOND)},
        {"resident_bytes", "Memory in use", false, reading->resident},
        {"gs", "Threads of the program", false, s->gs},
        {"peak_gs", "Most Gs that there have been at once", false, s->peak_gs},
        {"max_gs", "The limit on Gs, or 0", false, s->max_gs},
        {"runnable_gs", "Gs that wait for a P", false, s->runnable_gs},
        {"queued_gs", "Gs that wait for their turn at a kernel thread", false,
         reading_queued_gs(reading)},
        {"locked_gs", "Gs that keep a kernel thread to themselves", false, s->locked_gs},
        {"peak_threads", "Most kernel threads that there have been at once", false,
         s->peak_threads},
        {"max_threads", "The limit on kernel threads", false, s->max_threads},
        {"io_threads", "BARROW_IOTHREADS, or 0 if automatic", false, s->io_threads},
        {"blocked_threads", "Kernel threads in a slow call, without a P", false, s->blocked_ms},
        {"spinning_threads", "Kernel threads that look for work", false, s->spinning_ms},
        {"idle_threads", "Kernel threads kept for reuse", false, s->idle_ms},
        {"polling_threads", "Kernel threads asleep in the netpoller", false, s->polling_ms},
        {"maxprocs", "Ps: how many Gs may run at once", false, s->maxprocs},
        {"idle_ps", "Ps with nothing to run", false, s->idle_ps},
        {"global_queue", "Runnable Gs that belong to no P", false, s->global_queue},
        {"gs_started", "Gs that there have ever been", true, s->gs_started},
#define X(name, text, help) {text, help, true, s->counters[BARROW_COUNT_##name]},
        BARROW_COUNTERS(X)
#undef X
    };
    static_assert(COUNT_OF(all) == METRIC_COUNT, "METRIC_COUNT follows this table");
    memcpy(metrics, all, sizeof all);
    return reading_is_active(reading) ? METRIC_COUNT : NATIVE_METRIC_COUNT;
}
