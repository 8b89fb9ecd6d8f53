/* Which kernel threads have changed something that the kernel keeps for each: their priority,
 * affinity, credentials, namespaces or filters. On barrow each of those keeps a kernel thread. */
#pragma once
#include "target/process.h"

/* What a thread has unless it has changed it. That is what the first thread has; or, if the first
 * has changed its own since it started the rest, what the process's parent has. */
struct usual_states {
    const char *first, *parent;
};

struct usual_states usual_states_of(const struct process *process);
bool kernel_thread_has_own_state(const struct process *process, const struct usual_states *usual,
                                 pid_t tid);
