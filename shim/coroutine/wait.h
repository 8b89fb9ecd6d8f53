/* One blocking call's waiting, kept on its coroutine's stack. Every call reads:
 *
 *     if (!wait_may_yield()) return the real call;
 *     while (trying says that it must wait) wait_again(&wait);
 *
 * Results are the kernel's way round here: an error is a negative number. */
#pragma once
#include "barrow_layout.h"
#include "interpose/task/tried_call.h"
#include "shim/coroutine/moments.h"
#include <signal.h>

struct wait {
    const struct awaited *awaited; /* as of the last try */
    const sigset_t *mask;          /* the call's own, or NULL */
    int64_t since;                 /* zero at first */
};

/* Whether the caller is a coroutine that can return to its resumer now. */
bool wait_may_yield(void);

/* Returns 0 when the call should be tried again, or else -EINTR or -ERESTART after a handler. The
 * caller may then be on another thread. */
int wait_again(struct wait *wait);

/* errno, by a call that is never inlined: a compiler would keep its address across a wait. */
int wait_errno(void);

/* Returns a result as libc does. `error` is errno as the program left it. */
long wait_finish(long result, int error);
