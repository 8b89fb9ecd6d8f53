/* How a process uses the kernel's scheduler over a few seconds. */
#pragma once
#include "target/process.h"

struct load {
    double seconds;
    double cpus;         /* kept busy */
    double system_share; /* of that, in the kernel */
    /* Each per second. A thread sleeps when it waits, and is preempted when it would not. */
    double sleeps, preemptions, thread_starts;
    double futex_share;             /* of the sleeps, roughly */
    size_t threads, active_threads; /* the second: those that slept or ran at all */
};

/* Fails with one line if the process exits meanwhile. */
struct load load_measure(const struct process *process, int64_t length);
