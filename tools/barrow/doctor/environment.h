/* Mistakes in barrow's settings, in this command's environment or in that of another process. */
#pragma once
#include "launch/probes.h"
#include "target/process.h"

/* As the process was started with it. NULL if it cannot be read. */
char **environment_of(const struct process *process);
const char *environment_value(char *const *environment, const char *name);

/* Names every bad value, every misspelt variable, and a BARROW_ONLY that leaves out the process;
 * or, with no process, one that names no program here. */
struct result environment_check(char *const *environment, const struct process *process);
