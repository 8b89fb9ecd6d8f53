/* A robust or PI mutex in shared memory holds its owner's tid, which the kernel and other processes
 * read. So a G that has one is locked to its M, and uses that M's tid; see
 * shim/exports/shared_mutex.c. */
#pragma once
#include "interpose/call/call.h"

/* For REQUEST_KERNEL_TID_BEGIN, `number` is the mutex's address, plus 1 if it is a PI one. The
 * result is 0 if the mutex is in private memory: nothing has then begun. */
long kernel_tid_request(struct thread *t, int request, long number);

/* After futex_release_robust, and before the exiting G's memory can be reused. */
void kernel_tid_exit(struct thread *t);
