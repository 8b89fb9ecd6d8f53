/* doctor/ judges whether barrow can run a service, and what the service would gain. It may use
 * launch/, whose probes try the machine, and monitor/. */
#pragma once
#include "launch/probes.h"
#include "target/process.h"

struct check {
    const char *name;
    struct result result;
};

struct checks {
    struct check *all;
    size_t count;
};

/* Of this command's own surroundings. */
struct checks checks_of_machine(void);
/* The same, but of a running process's program, libc, sandbox and settings. */
struct checks checks_of_process(struct process *process);

/* The gravest of them. */
enum outcome checks_outcome(const struct checks *checks);
/* OUTCOME_OK if that check was not made. */
enum outcome checks_outcome_of(const struct checks *checks, const char *name);
