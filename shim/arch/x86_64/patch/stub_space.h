/* Executable memory for stubs, within a jump's reach of the code that they serve. It is never given
 * back, since a thread may be in a stub at any time. Hold code_guard.lock. */
#pragma once
#include "runtime/base/base.h"

/* STUB_SIZE bytes, aligned to that; or zero. */
uintptr_t stub_space_take(uintptr_t near);

/* Makes sure that there is room near that address. */
void stub_space_prepare(uintptr_t near);
