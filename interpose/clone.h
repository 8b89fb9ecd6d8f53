/* clone, clone3, fork and vfork: thread.c makes threads, and process.c all else. */
#pragma once
#include "interpose/call.h"

#include <linux/sched.h>

/* `stack` is the child's stack pointer, or 0 for the parent's. */
long process_create(struct thread *t, struct clone_args request, uintptr_t stack);

NORETURN void process_exit(int status);
