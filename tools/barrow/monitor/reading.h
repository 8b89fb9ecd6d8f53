/* monitor/ follows a process over time, on barrow or not, without stopping it or reading a stack.
 * It may use target/ and documents/. Its callers may run for months, so it frees what it allocates,
 * and leaves the work that does not, which is the verdict, to a child process.
 *
 * A reading is the process's totals at one moment. It needs no right to attach. */
#pragma once
#include "target/process.h"

struct reading {
    struct process process;
    struct barrow_summary summary; /* zeros unless the process is active */
    int64_t uptime;                /* since barrow woke, or else since the process started */
    int64_t age, cpu_time;
    uint64_t resident;   /* bytes */
    uint64_t start_tick; /* with the pid, this tells a process from every other since boot */
    uint64_t stack_base; /* changes when it executes another program */
};

/* Refreshes a reading whose process is open, and follows it as barrow wakes or as it executes
 * another program. False once it has exited. */
bool reading_update(struct reading *reading);

static inline bool reading_is_active(const struct reading *reading) {
    return reading->process.state == PROCESS_ACTIVE;
}

/* Gs, or else kernel threads. */
unsigned reading_program_threads(const struct reading *reading);
/* Gs that wait for their turn at a kernel thread. */
uint64_t reading_queued_gs(const struct reading *reading);

/* The CPUs that it kept busy between two readings. `before` may be zeros. */
double reading_cpus(const struct reading *before, const struct reading *now);
/* How fast a counter grew between two readings, per second. */
double reading_rate(const struct reading *before, const struct reading *now, uint64_t from,
                    uint64_t to);
#define RATE_OF(before, now, field)                                                                \
    reading_rate(before, now, (before)->summary.field, (now)->summary.field)

/* The time within which that share of the Gs sampled between two readings got a P. UNKNOWN_TIME if
 * none was sampled. */
int64_t reading_delay(const struct reading *before, const struct reading *now, double share);
