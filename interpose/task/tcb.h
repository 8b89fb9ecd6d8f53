/* glibc's descriptor of a thread, which lies at its thread pointer. shim/load/glibc.h finds the
 * offsets in it. */
#pragma once
#include "interpose/task/task.h"

#include <linux/sched.h>

/* pthread_create makes a thread, whose stack pointer is `stack`. The old clone call does not say
 * where the stack lies, so this adds that to the request if glibc knows. */
void tcb_note_clone(struct thread *t, struct clone_args *request, uintptr_t stack);

/* Whether a thread's exit clears that word. pthread_join does not say that its futex is private. */
bool tcb_is_join_word(uintptr_t word, uint32_t value);

/* Has glibc take that id for the current thread's. */
void tcb_set_tid(int tid);

/* glibc may have read another thread's tid while that showed its M's, and that M may have served
 * other threads since. Returns the tid of the thread that the G's call means. */
int tcb_tid_meant(struct thread *t, int tid);
