/* A remote call has another M make a system call, in the handler of a poke, for its effect on that
 * kernel thread. That M may be stalled in the kernel, so nobody waits for it under a lock. */
#pragma once
#include "runtime/core/m.h"

/* Returns the result, or minus ESRCH if the M has exited. */
long remote_call(struct m *m, long number, const uint64_t arguments[6]);

/* The caller makes the call. If it succeeds, so does every other M before it next runs a G or
 * starts an M. What the arguments point at must last until remote_call_await_all has returned. */
long remote_call_all(long number, const uint64_t arguments[6]);
void remote_call_await_all(void);

/* Makes the calls that the calling M owes. */
void remote_call_serve(struct m *m);
