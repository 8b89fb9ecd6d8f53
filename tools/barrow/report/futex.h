/* What a futex wait is for, and whom it waits for, from what is known of glibc. */
#pragma once
#include "report/snapshot.h"

struct futex_wait futex_wait_of(const struct process *process, const struct call *call,
                                const struct stack *stack);
