/* The limits that a process's control groups put on it, in either version of cgroups. */
#pragma once
#include "target/process.h"

/* One of the process's groups, or an ancestor, that has a CPU quota. */
struct cpu_quota {
    const char *group, *file; /* "/system.slice/shop.service", and "cpu.max" */
    double cpus;
    int64_t periods, throttled_periods, throttled_time; /* since the group was made */
};

enum { MOST_QUOTAS = 8 };

struct cgroup_limits {
    struct cpu_quota quotas[MOST_QUOTAS];
    size_t quota_count;
    /* Each names the innermost group that is so, or is NULL. */
    const char *frozen, *out_of_tasks, *short_of_memory;
    int64_t most_tasks, most_memory;
    int64_t memory_stalls; /* how often memory.high has held that group back */
};

struct cgroup_limits cgroup_limits_of(const struct process *process);
