/* Which service a process belongs to, which barrow it has loaded, and why that does not run it. */
#pragma once
#include "base/text.h"
#include "target/process.h"

/* All cleaned, and empty if unknown. */
struct identity {
    char cgroup[CLEAN_SIZE(255)];
    char unit[CLEAN_SIZE(255)]; /* systemd's */
    char release[CLEAN_SIZE(15)];
    char reason[CLEAN_SIZE(223)]; /* for staying on kernel threads */
};

/* A process with one thread that has fallen back turns out to be native, not dormant. */
void identity_read(struct identity *identity, struct process *process);
