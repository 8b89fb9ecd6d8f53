/* What keeps a whole process from running, whatever its threads wait for. */
#include "verdict/cases.h"

#include "base/text.h"
#include "report/causes.h"
#include "target/core.h"
#include "verdict/words.h"

#include <signal.h>
#include <string.h>

static void add_limit(const struct graph *graph, struct cases *cases, const char *kind,
                      const char *target, const char *text, const char *advice) {
    struct case_made *made =
        case_add(cases, kind, graph->snapshot->count - graph->snapshot->coroutines, text, advice);
    made->weight = LIMIT_WEIGHT;
    if (target) link_add(&made->diagnosis, NULL, "All threads share one limit", target);
}

static void find_quota(const struct graph *graph, struct cases *cases) {
    const struct looks *looks = graph->looks;
    for (size_t i = 0; i < looks->limits_after.quota_count && i < looks->limits_before.quota_count;
         i++) {
        const struct cpu_quota *before = &looks->limits_before.quotas[i],
                               *after = &looks->limits_after.quotas[i];
        int64_t periods = after->periods - before->periods,
                throttled = after->throttled_periods - before->throttled_periods;
        if (throttled < 2 || 3 * throttled < periods) continue;
        add_limit(graph, cases, "cpu_quota", text_format("%s/%s", after->group, after->file),
                  text_format("The CPU quota of cgroup %s is used up. It allows %s, of which this "
                              "process uses %s, and was throttled in %d of its "
                              "last %d periods, for %s summed over the CPUs. Every thread waits "
                              "while it is throttled.",
                              after->group, words_cpus(after->cpus), words_cpus(looks->cpus),
                              (int)throttled, (int)periods,
                              text_duration(after->throttled_time - before->throttled_time)),
                  text_format("Raise the quota (%s, CPUQuota= in systemd, or the container's CPU "
                              "limit), or send it less work.",
                              after->file));
        return;
    }
}

/* A core is often made by sending a hung process SIGABRT, so that signal comes after any hang. */
static void find_crash(const struct graph *graph, struct cases *cases) {
    const struct process *process = &graph->snapshot->process;
    int signal = process->core ? process->core->signal : 0;
    if (!signal || signal == SIGQUIT) return;
    struct group victim = {0};
    const struct thread *crashed = snapshot_crashed_thread(graph->snapshot);
    if (crashed) group_add(&victim, crashed);
    const char *text = victim.count ? text_format("%s was%s", words_who(graph, &victim),
                                                  words_where(victim.example))
                                    : NULL;
    add_limit(graph, cases, "crashed", NULL,
              text_format("The process ended on signal %d (%s)%s%s.", signal, strsignal(signal),
                          text ? " while " : "", text ?: ""),
              crashed ? "Open the core in gdb to see that thread's variables."
                      : "The signal came from outside. Find what sent it, such as a watchdog.");
    struct case_made *made = &cases->all[cases->count - 1];
    if (text) link_add(&made->diagnosis, &victim, text, NULL);
    if (signal == SIGABRT) made->weight = CONSEQUENCE_WEIGHT;
}

static void find_descriptor_limit(const struct graph *graph, struct cases *cases) {
    const struct descriptors *descriptors = &graph->looks->descriptors;
    if (!descriptors->limit || descriptors->count < descriptors->limit) return;
    size_t hung_up = 0;
    for (size_t i = 0; i < descriptors->socket_count; i++)
        hung_up += descriptors->sockets[i]->hung_up;
    add_limit(
        graph, cases, "descriptor_limit", NULL,
        text_format(
            "The process has all the %s that it may, so it cannot accept, connect or open. Of "
            "them, %s are network or Unix sockets%s.",
            text_count(descriptors->limit, "descriptor"), text_number(descriptors->socket_count),
            hung_up ? text_format(", and the peers of %s have hung up", text_number(hung_up)) : ""),
        "Look in /proc/PID/fd for what is never closed, or raise the limit (ulimit -n, or "
        "LimitNOFILE= in systemd).");
    cases->all[cases->count - 1].weight = CONSEQUENCE_WEIGHT;
}

void find_limits(const struct graph *graph, struct cases *cases) {
    const struct cgroup_limits *before = &graph->looks->limits_before,
                               *after = &graph->looks->limits_after;
    if (graph->snapshot->process.stopped)
        add_limit(graph, cases, "stopped", NULL,
                  "Stopped: a signal or a debugger keeps every thread from running.",
                  STOPPED_ADVICE);
    if (after->frozen)
        add_limit(graph, cases, "stopped", after->frozen,
                  text_format("Frozen: cgroup %s keeps every thread from running.", after->frozen),
                  "Thaw it with systemctl thaw, or by unpausing its container.");
    find_crash(graph, cases);
    find_quota(graph, cases);
    if (after->short_of_memory && after->memory_stalls > before->memory_stalls)
        add_limit(
            graph, cases, "memory_limit", text_format("%s/memory.high", after->short_of_memory),
            text_format("Cgroup %s is at its memory.high of %s MiB, and the kernel holds back "
                        "threads that ask for more.",
                        after->short_of_memory, text_number((uint64_t)after->most_memory >> 20)),
            "Raise memory.high (MemoryHigh= in systemd), or find what uses the memory.");
    find_descriptor_limit(graph, cases);
    if (!after->out_of_tasks) return;

    add_limit(
        graph, cases, "task_limit", text_format("%s/pids.max", after->out_of_tasks),
        text_format("Cgroup %s has all the %s that it may, so no thread or process can start.",
                    after->out_of_tasks, text_count((uint64_t)after->most_tasks, "task")),
        "Raise pids.max (TasksMax= in systemd), or use fewer threads.");
    cases->all[cases->count - 1].weight = CONSEQUENCE_WEIGHT;
}
