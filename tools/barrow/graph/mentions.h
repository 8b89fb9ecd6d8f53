/* Signs that a thread has to do with a lock that records no holder. */
#pragma once
#include "report/snapshot.h"

/* Whether a function on its stack has used the variable at `address`, in the code before the place
 * that it has reached; or, for a lock on the heap, whether its stack points there. */
bool thread_mentions(const struct snapshot *snapshot, const struct thread *thread,
                     uint64_t address);
