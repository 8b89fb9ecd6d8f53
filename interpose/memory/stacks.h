/* A pool of the stacks that glibc maps for threads. */
#pragma once
#include "interpose/task/task.h"

/* glibc maps a stack inaccessible, then opens all but its guard. These answer those two calls, and
 * return false for any other mmap or mprotect. */
bool stack_map(struct thread *t, long *result);
bool stack_protect(struct thread *t, long *result);

/* From 2.42, glibc maps a stack open and asks for a guard marker. If that is refused it goes back
 * to the way above for good, as on older kernels. True for that madvise, which is to fail. */
bool stack_refuses_advice(struct thread *t);

/* False unless the range is one such stack, which is then pooled. */
bool stack_unmap(uintptr_t start, size_t size);

/* The creator's new thread has that thread pointer. */
void stack_in_use(struct thread *creator, uintptr_t thread_pointer);

/* Unmaps the stacks that nobody has wanted since the last call, or all. True if some remain. */
bool stacks_trim(bool all);
