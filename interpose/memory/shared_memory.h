/* Which of the process's memory other processes can see. */
#pragma once
#include "runtime/base/base.h"

/* True also where that cannot be found out: the kernel then does the waiting, which is always
 * right. */
bool memory_is_shared(uintptr_t address);

/* After a call that has replaced or removed the range, or has made a shared mapping. */
void shared_memory_unmapped(uintptr_t start, size_t size);
void shared_memory_changed(void);
