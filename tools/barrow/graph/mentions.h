/* Signs that a thread has to do with a lock that records no holder. */
#pragma once
#include "report/snapshot.h"

/* Whether a function on its stack refers to the variable at `address`; or, for a lock on the heap,
 * whether its stack or a variable that it uses points there. */
bool thread_mentions(const struct snapshot *snapshot, const struct thread *thread,
                     uint64_t address);
