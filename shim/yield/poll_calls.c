/* poll, select and epoll_wait in a coroutine: ask with no timeout, and wait for what was asked. */
#include "runtime/base/base.h"
#include "shim/coroutine/interests.h"
#include "shim/coroutine/redirect.h"
#include "shim/coroutine/wait.h"
#include <errno.h>
#include <poll.h>
#include <sys/select.h>

static const struct timespec at_once;

static bool may_yield_for(const struct timespec *timeout) {
    if (!wait_may_yield()) return false;
    return !timeout || (length_is_valid(timeout) && (timeout->tv_sec || timeout->tv_nsec));
}

static int64_t deadline_of(const struct timespec *timeout) {
    return timeout ? moment_after(length_from(*timeout)) : NO_DEADLINE;
}

static int64_t deadline_of_milliseconds(int timeout) {
    return timeout < 0 ? NO_DEADLINE : moment_after(timeout * MILLISECOND);
}

static int ask_until_ready(struct wait *wait, int (*ask)(struct wait *)) {
    int error = wait_errno();
    long result;
    wait->reason = BARROW_WAIT_POLL;
    while ((result = wait_result_of(ask(wait))) == 0 && (result = wait_again(wait)) == 0) continue;
    return (int)wait_finish(result == -ETIMEDOUT ? 0 : result, error);
}

/* poll */

struct poll_call {
    struct wait wait;
    struct pollfd *fds;
    nfds_t count;
};

static int ask_poll(struct wait *wait) {
    struct poll_call *call = CONTAINER_OF(wait, struct poll_call, wait);
    int ready = ppoll(call->fds, call->count, &at_once, wait->mask);
    if (ready == 0 && call->count) wait->fd = call->fds[0].fd;
    return ready;
}

static void watch_poll(const struct wait *wait, struct waiters *waiters, struct waiter *waiter) {
    const struct poll_call *call = CONTAINER_OF(wait, struct poll_call, wait);
    for (const struct pollfd *each = call->fds; each != call->fds + call->count; each++)
        if (each->fd >= 0) interests_add(waiters, waiter, each->fd, (uint16_t)each->events);
}

static int poll_until(struct pollfd *fds, nfds_t count, int64_t deadline, const sigset_t *mask) {
    struct poll_call call = {
        {.fd = -1, .deadline = deadline, .mask = mask, .watch = watch_poll}, fds, count};
    return ask_until_ready(&call.wait, ask_poll);
}

static int replace_poll(struct pollfd *fds, nfds_t count, int timeout) {
    if (!timeout || !wait_may_yield()) return poll(fds, count, timeout);
    return poll_until(fds, count, deadline_of_milliseconds(timeout), NULL);
}

static int replace_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                         const sigset_t *mask) {
    if (!may_yield_for(timeout)) return ppoll(fds, count, timeout, mask);
    return poll_until(fds, count, deadline_of(timeout), mask);
}

static int replace_checked_poll(struct pollfd *fds, nfds_t count, int timeout, size_t room) {
    if (room / sizeof *fds < count) __chk_fail();
    return replace_poll(fds, count, timeout);
}

static int replace_checked_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                                 const sigset_t *mask, size_t room) {
    if (room / sizeof *fds < count) __chk_fail();
    return replace_ppoll(fds, count, timeout, mask);
}

/* select */

enum { SELECT_SETS = 3, WORD_BITS = 64 };

/* Asking empties the program's sets, so what it wanted is kept here: only the words in use, since
 * three whole sets would take a tenth of a small stack. */
struct select_call {
    struct wait wait;
    int count, words;
    fd_set *sets[SELECT_SETS];
    uint64_t *wanted;
};

static bool select_wants(const struct select_call *call, int set, int fd) {
    return call->sets[set] &&
           call->wanted[set * call->words + fd / WORD_BITS] >> fd % WORD_BITS & 1;
}

static void restore_sets(const struct select_call *call) {
    for (int set = 0; set < SELECT_SETS; set++)
        if (call->sets[set])
            memcpy(call->sets[set], &call->wanted[set * call->words], call->words * sizeof(long));
}

static int ask_select(struct wait *wait) {
    const struct select_call *call = CONTAINER_OF(wait, struct select_call, wait);
    restore_sets(call);
    return pselect(call->count, call->sets[0], call->sets[1], call->sets[2], &at_once, wait->mask);
}

static void watch_select(const struct wait *wait, struct waiters *waiters, struct waiter *waiter) {
    static const uint32_t events_of[SELECT_SETS] = {POLLIN, POLLOUT, POLLPRI};
    const struct select_call *call = CONTAINER_OF(wait, struct select_call, wait);
    for (int fd = 0; fd < call->count; fd++) {
        uint32_t events = 0;
        for (int set = 0; set < SELECT_SETS; set++)
            if (select_wants(call, set, fd)) events |= events_of[set];
        if (events) interests_add(waiters, waiter, fd, events);
    }
}

static int select_until(struct select_call *call) {
    call->words = (call->count + WORD_BITS - 1) / WORD_BITS;
    int sets = SELECT_SETS;
    while (sets && !call->sets[sets - 1]) sets--;
    call->wanted = __builtin_alloca((sets * call->words + 1) * sizeof(long));
    for (int set = 0; set < sets; set++)
        if (call->sets[set])
            memcpy(&call->wanted[set * call->words], call->sets[set], call->words * sizeof(long));

    call->wait.fd = -1;
    call->wait.watch = watch_select;
    int ready = ask_until_ready(&call->wait, ask_select);
    if (ready < 0) restore_sets(call);
    return ready;
}

/* Beyond FD_SETSIZE, only the kernel knows how much of the sets it will read. */
static bool fits_sets(int count) { return count >= 0 && count <= FD_SETSIZE; }

static int replace_pselect(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                           const struct timespec *timeout, const sigset_t *mask) {
    if (!fits_sets(count) || !may_yield_for(timeout))
        return pselect(count, readable, writable, exceptional, timeout, mask);
    return select_until(&(struct select_call){
        .wait = {.deadline = deadline_of(timeout), .mask = mask},
        .count = count,
        .sets = {readable, writable, exceptional},
    });
}

static int replace_select(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                          struct timeval *timeout) {
    enum { MICROSECONDS = SECOND / MICROSECOND };
    bool yields = fits_sets(count) && wait_may_yield();
    if (yields && timeout)
        yields =
            timeout->tv_sec >= 0 && timeout->tv_usec >= 0 && (timeout->tv_sec || timeout->tv_usec);
    if (!yields) return select(count, readable, writable, exceptional, timeout);

    struct select_call call = {
        .wait.deadline = NO_DEADLINE, .count = count, .sets = {readable, writable, exceptional}};
    if (timeout)
        call.wait.deadline = deadline_of(&(struct timespec){
            MIN(timeout->tv_sec, NO_DEADLINE / SECOND) + timeout->tv_usec / MICROSECONDS,
            timeout->tv_usec % MICROSECONDS * MICROSECOND});

    int ready = select_until(&call);
    if (timeout) {
        int64_t left = length_until(call.wait.deadline) / MICROSECOND;
        *timeout = (struct timeval){left / MICROSECONDS, left % MICROSECONDS};
    }
    return ready;
}

/* epoll */

struct epoll_call {
    struct wait wait;
    struct epoll_event *events;
    int most;
};

static int ask_epoll(struct wait *wait) {
    const struct epoll_call *call = CONTAINER_OF(wait, struct epoll_call, wait);
    int ready = epoll_wait(wait->fd, call->events, call->most, 0);

    /* With no timeout epoll_pwait takes no signal, but ppoll does. */
    return ready == 0 && wait->mask ? ppoll(NULL, 0, &at_once, wait->mask) : ready;
}

static int epoll_until(int fd, struct epoll_event *events, int most, int64_t deadline,
                       const sigset_t *mask) {
    struct epoll_call call = {
        {.fd = fd, .events = POLLIN, .deadline = deadline, .mask = mask}, events, most};
    return ask_until_ready(&call.wait, ask_epoll);
}

static int replace_epoll_wait(int fd, struct epoll_event *events, int most, int timeout) {
    if (!timeout || !wait_may_yield()) return epoll_wait(fd, events, most, timeout);
    return epoll_until(fd, events, most, deadline_of_milliseconds(timeout), NULL);
}

static int replace_epoll_pwait(int fd, struct epoll_event *events, int most, int timeout,
                               const sigset_t *mask) {
    if (!timeout || !wait_may_yield()) return epoll_pwait(fd, events, most, timeout, mask);
    return epoll_until(fd, events, most, deadline_of_milliseconds(timeout), mask);
}

/* Older glibcs lack it, so it is not called by name. */
static int (*real_epoll_pwait2)(int, struct epoll_event *, int, const struct timespec *,
                                const sigset_t *);

static int replace_epoll_pwait2(int fd, struct epoll_event *events, int most,
                                const struct timespec *timeout, const sigset_t *mask) {
    if (!may_yield_for(timeout)) return real_epoll_pwait2(fd, events, most, timeout, mask);
    return epoll_until(fd, events, most, deadline_of(timeout), mask);
}

const struct redirect yield_poll_redirects[] = {
    {"poll", replace_poll, NULL},
    {"ppoll", replace_ppoll, NULL},
    {"__poll_chk", replace_checked_poll, NULL},
    {"__ppoll_chk", replace_checked_ppoll, NULL},
    {"select", replace_select, NULL},
    {"pselect", replace_pselect, NULL},
    {"epoll_wait", replace_epoll_wait, NULL},
    {"epoll_pwait", replace_epoll_pwait, NULL},
    {"epoll_pwait2", replace_epoll_pwait2, (void **)&real_epoll_pwait2},
    {0},
};
