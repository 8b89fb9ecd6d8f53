#include "shim/coroutine/wait.h"
#include "shim/arch/switch_entries.h"
#include "shim/coroutine/coroutine.h"
#include "shim/coroutine/descriptors.h"
#include "shim/foreign/bracket.h"
#include "shim/load/load.h"
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

/* A descriptor can stay "ready" for a call that is not: one with a queued error, or a datagram
 * socket whose receiver is full. After this many alarms in a row, the wait takes a pause. */
enum { MOST_FALSE_ALARMS = 4 };
#define PAUSE (5 * MILLISECOND)

static struct level *level_that_may_yield(struct host *host) {
    struct level *level = host ? chain_running(&host->chain) : NULL;
    if (!level || !level->resumer || !state_is_active()) return NULL;

    /* A scheduler that is itself a coroutine was resumed once, to run until the program ends. */
    if (level->traits.schedules && !level->traits.has_yielded) return NULL;

    /* The program may have saved something else in the resumer's context since. */
    if (context_stack_pointer(level->resumer) != level->resumer_stack_pointer) return NULL;
    if (bracket_is_open_on(level->traits.stack_low, level->traits.stack_size)) return NULL;
    return held_locks_include(&host->locks, &level->traits) ? NULL : level;
}

bool wait_may_yield(void) { return level_that_may_yield(host_here()); }

static bool watches_fd(const struct wait *wait) { return wait->events && !wait->retry_after; }

static int64_t next_retry(const struct wait *wait, bool pauses) {
    int64_t length = pauses ? PAUSE : wait->retry_after;
    return length ? MIN(wait->deadline, moment_after(length)) : wait->deadline;
}

/* For a call that began by yielding and no longer can. */
static enum waking block(const struct wait *wait, bool pauses) {
    struct pollfd one = {.fd = watches_fd(wait) && !pauses ? wait->fd : -1, .events = wait->events};
    struct timespec timeout =
        length_to_timespec(length_until(next_retry(wait, pauses || wait->watch)));
    int ready = ppoll(&one, 1, &timeout, wait->mask);
    if (ready < 0 && !wait->restartable) return WAKING_BY_SIGNAL;
    return ready > 0 ? WAKING_BY_DESCRIPTOR : WAKING_TO_RETRY;
}

/* The thread naps with the resumer's mask, so these signals have to be looked for. */
__attribute__((noinline)) static uint64_t signals_unblocked(const struct wait *wait,
                                                            const struct level *level) {
    uint64_t blocked = level->resumer->uc_sigmask.__val[0];
    if (!blocked) return 0;
    if (wait->mask) return blocked & ~wait->mask->__val[0];

    sigset_t own;
    pthread_sigmask(SIG_BLOCK, NULL, &own);
    return blocked & ~own.__val[0];
}

static struct waiter *enrol(struct host *host, const struct level *level, const struct wait *wait,
                            bool pauses) {
    struct waiters *waiters = &host->waiters;
    if (interests_lost_poller(&waiters->interests)) host_forget_waiters(host);
    struct waiter *waiter =
        waiters_add(waiters, next_retry(wait, pauses), signals_unblocked(wait, level));
    if (!waiter) return NULL;

    waiter->shown.context = (uintptr_t)level->home;
    waiter->shown.wait_since = wait->since;
    waiter->shown.wait_on = wait->fd;
    waiter->shown.wait = wait->reason;
    waiter->restartable = wait->restartable;
    waiter->round = host->rounds.number;
    if (pauses) return waiter;

    if (watches_fd(wait)) interests_add(waiters, waiter, wait->fd, wait->events);
    if (wait->watch) wait->watch(wait, waiters, waiter);
    return waiter;
}

static enum waking yield(const struct wait *wait, bool pauses) {
    struct host *host = host_here();
    const struct level *level = level_that_may_yield(host);
    struct waiter *waiter = level ? enrol(host, level, wait, pauses) : NULL;
    if (!waiter) return block(wait, pauses);

    struct ticket ticket = host->departing = waiters_ticket(&host->waiters, waiter);
    struct cxx_exceptions own = *host->exceptions;
    *host->exceptions = level->resumer_exceptions;
    yield_swap_entry(level->home, level->resumer);

    host = host_here();
    if (!host) return WAKING_TO_RETRY;
    *host->exceptions = own;
    return waiters_collect(&host->waiters, &ticket);
}

static void begin(struct wait *wait) {
    wait->since = moment_now();
    if (wait->events) wait->generation = yield_fd_generation(wait->fd);

    struct host *host = host_here();
    if (host) rounds_note_progress(&host->rounds);
}

int wait_again(struct wait *wait) {
    if (wait->deadline != NO_DEADLINE && moment_now() >= wait->deadline) return -ETIMEDOUT;
    if (!wait->since) begin(wait);

    bool pauses = wait->false_alarms == MOST_FALSE_ALARMS;
    enum waking why = yield(wait, pauses);
    wait->false_alarms = why == WAKING_BY_DESCRIPTOR ? wait->false_alarms + 1 : 0;

    /* The number may name another file by now, whose data is not this call's to take. */
    if (wait->events && wait->generation != yield_fd_generation(wait->fd)) return -EBADF;
    return why == WAKING_BY_SIGNAL ? -EINTR : 0;
}

void wait_for_descriptor(struct wait *wait, int fd, uint32_t events, bool is_socket) {
    bool writes = events == POLLOUT;
    struct timeval limit = {0};
    if (is_socket)
        getsockopt(fd, SOL_SOCKET, writes ? SO_SNDTIMEO : SO_RCVTIMEO, &limit,
                   &(socklen_t){sizeof limit});

    int64_t length = length_from((struct timespec){limit.tv_sec, limit.tv_usec * MICROSECOND});
    *wait = (struct wait){
        .reason = writes ? BARROW_WAIT_WRITE : BARROW_WAIT_READ,
        .fd = fd,
        .events = events,
        .restartable = !length,
        .deadline = length ? moment_after(length) : NO_DEADLINE,
    };
}

__attribute__((noinline)) int wait_errno(void) { return *(volatile int *)&errno; }

long wait_result_of(long libc_result) { return libc_result < 0 ? -wait_errno() : libc_result; }

__attribute__((noinline)) long wait_finish(long result, int error) {
    errno = result < 0 ? (int)-result : error;
    return result < 0 ? -1 : result;
}
