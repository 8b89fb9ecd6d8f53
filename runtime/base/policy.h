#pragma once
#include <stdint.h>

/* The kernel's struct sched_attr. */
struct kernel_policy {
    uint32_t size, kind;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
    uint32_t least_utilisation, most_utilisation;
};
