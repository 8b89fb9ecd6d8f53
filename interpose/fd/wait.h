/* Waiting in the netpoller until a call on one descriptor can be made. */
#pragma once
#include "interpose/fd/fd.h"

enum { IO_CANNOT_WAIT = -4010 }; /* only the real call will do */

/* Tries the call without blocking, on that number. It may run under the source's lock. */
typedef long io_attempt(struct thread *t, struct descriptor *d, int fd);

/* The descriptor that the call has been waiting for, which may since have been closed; or else the
 * one that the number names. */
struct descriptor *io_descriptor(struct thread *t, long fd);

/* Repeats the attempt until it does not fail with EAGAIN, for as long as a blocking call would. */
long io_retry(struct thread *t, struct descriptor *d, enum role role, io_attempt *attempt);

/* For a call that cannot be tried: waits until the descriptor is ready and the G is first in line.
 * Returns the number on which to make the real call; a wait that cannot be done here ends at once.
 */
long io_await_ready(struct thread *t, struct descriptor *d, enum role role);

/* The G's call as it was made, but on that number: at once, or after io_await_ready. */
long io_real_call(struct thread *t, const struct descriptor *d, long fd);
long io_call_when_ready(struct thread *t, struct descriptor *d, enum role role);

/* False if the kernel might not wait for these: it refuses them, or a vector has no room at all. */
bool io_buffer_is_sound(uintptr_t start, size_t length);
bool io_buffers_are_sound(uintptr_t vector, size_t count);

/* Joins, for a caller that does its own waiting. Returns 0, or minus the errno. */
long io_join(struct descriptor *d, struct poll_waiter *waiter);
void io_leave(struct poll_waiter *waiter);

/* Ends the G's wait for the descriptor, so that the same call can wait for another. */
void io_finish(struct thread *t);

bool descriptor_is_nonblocking(struct descriptor *d, int fd);

/* What poll says now. */
unsigned descriptor_readiness(int fd, unsigned events);
