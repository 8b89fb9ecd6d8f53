/* What holds a process's kernel threads, and what to do about it. */
#pragma once
#include "report/groups.h"

#define STOPPED_ADVICE "Continue the process with kill -CONT, or detach its debugger."

/* Those that hold most kernel threads first. A cause includes the Gs queued for the same call. */
struct groups causes_of(const struct snapshot *snapshot);
const char *cause_advice(const struct snapshot *snapshot, const struct thread *example);
