/* A thread that is busy at the first look is a hog if it then uses much of a CPU, or never waits.
 * A loaded server's threads do neither, although many are runnable at any instant. A few of them
 * may be lucky for a while, so those that do wait count only if most of their like are as greedy.
 */
#include "report/findings.h"

#include "base/text.h"
#include "report/describe.h"

#define WINDOW (250 * MILLISECOND)

enum { LEAST_PERCENT_ALONE = 20, LEAST_PERCENT_TOGETHER = 5 };

struct usage {
    int64_t cpu_time, read_at;
    uint64_t sleeps;
    bool exists, busy;
};

static bool is_busy(const struct thread *thread) {
    return thread->state == THREAD_RUNNING || thread->state == THREAD_RUNNABLE;
}

static bool by_function(const struct thread *thread, struct group_key *key) {
    key->parts[0] = PART(describe_innermost(thread->stack));
    return is_busy(thread);
}

static struct usage *usage_of(struct snapshot *snapshot, const struct group *group) {
    struct usage *usage = allocate(group->count, sizeof *usage);
    struct thread now;
    for (size_t i = 0; i < group->count; i++)
        if (snapshot_look_again(snapshot, group->members[i], &now))
            usage[i] =
                (struct usage){now.cpu_time, monotonic_now(), now.sleeps, true, is_busy(&now)};
    return usage;
}

struct tally {
    const struct thread *example;
    size_t count;
    double percent;
};

static void tally_add(struct tally *tally, const struct thread *thread, double percent) {
    *tally = (struct tally){thread, tally->count + 1, tally->percent + percent};
}

static void judge(struct snapshot *snapshot, const struct group *group, const struct usage *before,
                  struct findings *findings) {
    const struct usage *after = usage_of(snapshot, group);
    struct tally tireless = {0}, greedy = {0}; /* the second includes the first */
    for (size_t i = 0; i < group->count; i++, before++, after++) {
        if (!before->exists || !after->exists || after->cpu_time < before->cpu_time) continue;
        double percent = 100 * (double)(after->cpu_time - before->cpu_time) /
                         (double)(after->read_at - before->read_at);
        bool never_waited = before->busy && after->busy && before->sleeps == after->sleeps;
        if (never_waited) tally_add(&tireless, group->members[i], percent);
        if (never_waited || percent >= LEAST_PERCENT_ALONE)
            tally_add(&greedy, group->members[i], percent);
    }
    struct tally hogs = greedy.count * 2 >= group->count ? greedy : tireless;
    if (!hogs.example || hogs.percent < LEAST_PERCENT_TOGETHER) return;
    struct finding *finding = finding_add(
        findings, "hog", hogs.count,
        text_format("CPU hog: %s using %.0f%% of a CPU.", describe_count(snapshot, hogs.count),
                    hogs.percent),
        "If a hog is polling, make it sleep or wait on a condition; if not, profile it with perf.");
    finding_add_witness(finding, describe_thread(snapshot, hogs.example), hogs.example);
}

void find_hogs(struct snapshot *snapshot, struct findings *findings) {
    struct groups groups = groups_of(snapshot, by_function);
    if (groups.count == 0) return;
    struct usage **before = allocate(groups.count, sizeof(struct usage *));
    for (size_t i = 0; i < groups.count; i++) before[i] = usage_of(snapshot, &groups.all[i]);
    sleep_until(monotonic_now() + WINDOW);
    for (size_t i = 0; i < groups.count; i++) judge(snapshot, &groups.all[i], before[i], findings);
}
