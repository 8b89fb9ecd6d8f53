/* What a thread's machine code tells, with or without symbols. */
#pragma once
#include "report/snapshot.h"

/* Whether a function on its stack refers to the variable at `address`; or, for a lock on the heap,
 * whether its stack or a variable that it uses points there. */
bool thread_mentions(const struct snapshot *snapshot, const struct thread *thread,
                     uint64_t address);

/* Whether the function in which it began makes the same waiting call itself, well above where the
 * thread now waits. That is where a pool's worker would be if it were idle. */
bool thread_is_below_its_idle_wait(const struct snapshot *snapshot, const struct thread *thread);
