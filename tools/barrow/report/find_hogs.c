/* A hog is busy at two looks, and it and those that share its function used the CPU in between. */
#include "report/findings.h"

#include "base/text.h"
#include "report/describe.h"

#define WINDOW (250 * MILLISECOND)

enum { LEAST_PERCENT = 15 };

static bool is_busy(const struct thread *thread) {
    return thread->state == THREAD_RUNNING || thread->state == THREAD_RUNNABLE;
}

static bool by_function(const struct thread *thread, struct group_key *key) {
    key->parts[0] = PART(describe_innermost(thread->stack));
    return is_busy(thread);
}

/* Each member's CPU time, or UNKNOWN_TIME for one that is no longer busy. */
static int64_t *cpu_times(struct snapshot *snapshot, const struct group *group) {
    int64_t *times = allocate(group->count, sizeof *times);
    for (size_t i = 0; i < group->count; i++) {
        struct thread now;
        bool busy = snapshot_look_again(snapshot, group->members[i], &now) && is_busy(&now);
        times[i] = busy ? now.cpu_time : UNKNOWN_TIME;
    }
    return times;
}

void find_hogs(struct snapshot *snapshot, struct findings *findings) {
    struct groups groups = groups_of(snapshot, by_function);
    if (groups.count == 0) return;
    int64_t began = monotonic_now(), **before = allocate(groups.count, sizeof *before);
    for (size_t i = 0; i < groups.count; i++) before[i] = cpu_times(snapshot, &groups.all[i]);
    sleep_until(began + WINDOW);
    for (size_t i = 0; i < groups.count; i++) {
        const struct group *group = &groups.all[i];
        const int64_t *after = cpu_times(snapshot, group);
        double used = 0;
        size_t count = 0;
        for (size_t j = 0; j < group->count; j++) {
            if (before[i][j] == UNKNOWN_TIME || after[j] < before[i][j]) continue;
            used += (double)(after[j] - before[i][j]);
            count++;
        }
        double percent = 100 * used / (double)(monotonic_now() - began);
        if (percent < LEAST_PERCENT) continue;
        struct finding *finding = finding_add(findings, "hog", count,
                                              text_format("CPU hog: %s using %.0f%% of a CPU.",
                                                          describe_count(snapshot, count), percent),
                                              "If a hog is polling, make it sleep or wait on a "
                                              "condition; if not, profile it with perf.");
        finding_add_witness(finding, describe_thread(snapshot, group->example), group->example);
    }
}
