/* Once barrow is awake it opens no descriptor among the program's. The number could be one that the
 * program expects to get, or is about to fill with dup2, and barrow would then close the program's
 * file. So a short-lived kernel thread with an empty table of its own does the work. */
#pragma once
#include "runtime/base/base.h"

/* From now on the process has other threads. */
void aside_start(void);

/* Returns when the function has. It may use ASIDE_STACK bytes of stack. Where a sandbox or a limit
 * allows no such thread, the caller runs the function itself. */
void aside_run(void (*function)(void *), void *argument);

enum { ASIDE_STACK = 24 << 10 };
