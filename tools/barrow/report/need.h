/* About how many kernel threads a process that is not on barrow would need on it. */
#pragma once
#include "target/process.h"

struct need {
    size_t total, ps;
    size_t locked;  /* to threads with a kernel state of their own */
    size_t blocked; /* in calls that barrow cannot park, within its bounds */
};

/* By what its threads do now. It stops none, and of a great many it looks at a sample. A
 * process with one thread stays dormant, unless it is known to start others. */
struct need need_on_barrow(const struct process *process, bool starts_threads);
