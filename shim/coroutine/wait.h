/* One blocking call's waiting, kept on its coroutine's stack. Every call reads:
 *
 *     if (!wait_may_yield()) return the real call;
 *     while (trying without blocking fails && wait_again(&wait) == 0) continue;
 *
 * Results are the kernel's way round here: an error is a negative number. */
#pragma once
#include "barrow_layout.h"
#include "shim/coroutine/moments.h"
#include <signal.h>

struct waiter;
struct waiters;

struct wait {
    enum barrow_wait reason;
    int fd;           /* -1 for none */
    uint32_t events;  /* poll's, for `fd`; 0 if `watch` says what to wait for */
    bool restartable; /* after a handler with SA_RESTART */
    int64_t deadline;
    int64_t retry_after;  /* a length, where no event says that the call is ready; or 0 */
    const sigset_t *mask; /* the call's own, or NULL */

    /* Calls interests_add for each descriptor of a set, which encloses this structure. */
    void (*watch)(const struct wait *wait, struct waiters *waiters, struct waiter *waiter);

    /* Zero at first. */
    int64_t since;
    uint32_t generation;
    unsigned false_alarms;
};

/* Whether the caller is a coroutine that can return to its resumer now. */
bool wait_may_yield(void);

/* Returns 0 when the call should be tried again, or -ETIMEDOUT, -EINTR or -EBADF. The caller may
 * then be on another thread. */
int wait_again(struct wait *wait);

/* Starts a wait to read or write `fd`, with the socket's own time limit if it has one. */
void wait_for_descriptor(struct wait *wait, int fd, uint32_t events, bool is_socket);

/* errno, by calls that are never inlined: a compiler would keep its address across a wait. */
int wait_errno(void);
long wait_result_of(long libc_result);

/* Returns a result as libc does. `error` is errno as the program left it. */
long wait_finish(long result, int error);
