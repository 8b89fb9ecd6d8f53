#include "interpose/fd/wait.h"

#include "interpose/fd/hold.h"
#include "runtime/base/pool.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>

/* For a call that cannot be left to the kernel, though the netpoller cannot tell when it is ready.
 */
#define BLIND_PAUSE (5 * MILLISECOND)

#define FIRST_SILENCE (20 * MILLISECOND)
#define LONGEST_SILENCE SECOND

INLINE struct io_hold *io_begin(struct thread *t, size_t count, io_attempt *attempt,
                                unsigned options) {
    struct io_wait *wait = &t->wait.io;
    wait->holds = count <= IO_FEW_HOLDS ? wait->few : memory_take(count * sizeof *wait->holds);
    wait->attempt = attempt;
    wait->count = (uint32_t)count;
    wait->options = (uint16_t)options;
    wait->has_joined = false;
    wait->limit = wait->pause = wait->since = 0;
    if (wait->holds && count > IO_FEW_HOLDS) t->call.cleanup = io_end;
    return wait->holds;
}

void io_end(struct thread *t) {
    struct io_wait *wait = &t->wait.io;
    if (!io_has_begun(t)) return;
    t->call.cleanup = NULL;
    FOR_EACH_HOLD (hold, wait) {
        if (!hold->is_held) continue;
        lock(&hold->d->source.lock);
        if (hold->waiter.source) netpoll_leave(&hold->waiter);
        hold_release_and_unlock(hold);
    }
    if (wait->holds != wait->few) memory_give(wait->holds, wait->count * sizeof *wait->holds);
}

bool descriptor_is_nonblocking(const struct descriptor *d, int fd) {
    return descriptor_is_private(d) ? PEEK(d->nonblocking)
                                    : sys(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK;
}

/* If poll is refused, the real call is left to decide. */
unsigned descriptor_readiness(int fd, unsigned events) {
    struct pollfd asked = {fd, (short)events, 0};
    long result;
    while ((result = sys(SYS_poll, &asked, 1, 0)) == -EINTR) {
    }
    return result < 0 ? events & (POLLIN | POLLOUT) : (unsigned short)asked.revents;
}

/* The caller holds the source's lock. */
static nanos timeout_of(struct descriptor *d, enum role role) {
    if (!descriptor_is_socket(d)) return 0;
    if (d->timeouts[role] == TIMEOUT_UNKNOWN || !descriptor_is_private(d)) {
        struct timeval limit = {0};
        sys(SYS_getsockopt, d->source.fd, SOL_SOCKET, role == READER ? SO_RCVTIMEO : SO_SNDTIMEO,
            &limit, &(socklen_t){sizeof limit});
        d->timeouts[role] = nanos_of((struct timespec){limit.tv_sec, limit.tv_usec * MICROSECOND});
    }
    return d->timeouts[role];
}

static bool hold_all(struct thread *t) {
    t->call.cleanup = io_end;
    FOR_EACH_HOLD (hold, &t->wait.io) {
        if (!hold->d || hold->is_held) continue;
        lock(&hold->d->source.lock);
        bool is_held = hold_take(hold);
        unlock(&hold->d->source.lock);
        if (!is_held) return false;
    }
    return true;
}

/* Returns 0, IO_GOES_ON if an event has come since the last attempt, or why it cannot join. */
static long join_locked(struct thread *t, struct io_hold *hold) {
    struct io_wait *wait = &t->wait.io;
    struct descriptor *d = hold->d;
    if (!hold_take(hold)) return IO_CLOSED;
    if (!(wait->options & IO_BY_NUMBER) && hold != wait->holds) return 0;
    if (descriptor_tells_once(d)) return IO_CANNOT_WAIT;
    hold->waiter.g = &t->g;
    long result = netpoll_join(&d->source, &hold->waiter);
    /* What epoll cannot watch never changes. */
    if (result < 0) return result == -EPERM && wait->options & IO_BY_NUMBER ? 0 : IO_CANNOT_WAIT;
    if (!(wait->options & IO_POLLS))
        wait->limit = timeout_of(d, hold->waiter.events & EPOLLOUT ? WRITER : READER);
    return PEEK(d->source.count) == hold->seen ? 0 : IO_GOES_ON;
}

static long join_all(struct thread *t) {
    struct io_wait *wait = &t->wait.io;
    bool has_news = false, is_blind = false;
    t->call.cleanup = io_end;
    wait->has_joined = true;
    FOR_EACH_HOLD (hold, wait) {
        /* It was not open when it was described, but has not been found closed since. */
        if (!hold->d && hold->number >= 0 && !hidden_fd_is(hold->number)) is_blind = true;
        if (!hold->d) continue;
        lock(&hold->d->source.lock);
        long result = join_locked(t, hold);
        unlock(&hold->d->source.lock);
        if (result == IO_CLOSED) return result;
        has_news |= result == IO_GOES_ON;
        is_blind |= result == IO_CANNOT_WAIT;
    }
    return is_blind ? IO_CANNOT_WAIT : has_news ? IO_GOES_ON : 0;
}

long io_turn_to_second(struct thread *t, unsigned more_options) {
    struct io_hold *holds = t->wait.io.holds, *first = holds;
    lock(&first->d->source.lock);
    if (first->waiter.source) netpoll_leave(&first->waiter);
    unlock(&first->d->source.lock);
    struct io_hold second = holds[1];
    holds[1] = *first;
    holds[0] = second;
    t->wait.io.has_joined = false;
    t->wait.io.options |= more_options;
    t->call.waited = false;
    t->call.until = NEVER;
    return IO_GOES_ON;
}

static long attempt(struct thread *t, io_attempt *function) {
    struct io_wait *wait = &t->wait.io;
    bool uses_holds = !(wait->options & IO_BY_NUMBER), is_lost = false, is_barred = false;
    FOR_EACH_HOLD (hold, wait) {
        if (!hold->d) continue;
        hold->seen = netpoll_count(&hold->d->source);
        if (!hold->is_held) continue;
        is_barred |= hold->waiter.source && PEEK(hold->d->source.barred);
        if (!uses_holds) continue;
        hold_begin_use(hold);
        is_lost |= hold_is_lost(hold);
    }
    long result = UNLIKELY(is_lost) ? IO_CLOSED : function(t, wait->holds);
    if (uses_holds)
        FOR_EACH_HOLD (hold, wait)
            if (hold->is_held) hold_end_use(hold);
    return UNLIKELY(is_barred) && result == -EAGAIN && !wait->pause ? IO_CANNOT_WAIT : result;
}

static bool fails_for_its_flags(const struct thread *t) {
    const struct io_wait *wait = &t->wait.io;
    return !(wait->options & IO_POLLS) && !t->call.waited &&
           descriptor_is_nonblocking(wait->holds->d, PEEK(wait->holds->d->source.fd));
}

/* Whatever has come since will bring an event. Finding out whether the call is to wait at all must
 * not cost what skipping it saves. */
static bool may_skip_attempt(const struct thread *t) {
    const struct io_wait *wait = &t->wait.io;
    const struct descriptor *d = wait->holds->d;
    return wait->options & IO_WANTS_ONLY_INPUT && !wait->has_joined && io_is_drained(wait->holds) &&
           (wait->options & IO_POLLS || t->call.waited ||
            (descriptor_is_private(d) && !PEEK(d->nonblocking)));
}

enum barrow_wait io_wait_reason(const struct io_wait *wait) {
    if (!wait->count) return BARROW_WAIT_SLEEP;
    if (wait->options & IO_POLLS) return BARROW_WAIT_POLL;
    return wait->holds->waiter.events & EPOLLOUT ? BARROW_WAIT_WRITE : BARROW_WAIT_READ;
}

static long park(struct thread *t) {
    struct io_wait *wait = &t->wait.io;
    if (wait->limit && t->call.until == NEVER) call_limit_after(t, wait->limit);
    if (wait->options & IO_TRUSTS_EVENTS && !wait->since) wait->since = t->call.now ?: clock_now();
    bool has_only_paused = wait->pause;
    if (UNLIKELY(wait->options & IO_DISTRUSTS_SILENCE) && io_is_first(wait->holds))
        wait->pause = MIN(MAX(2 * wait->pause, FIRST_SILENCE), LONGEST_SILENCE);
    if (UNLIKELY(t->call.tries_only)) {
        if (t->call.until != NEVER && !t->call.now && !call_time_left(t)) return IO_LATE;
        bool takes_signal = t->signals.mask_is_replaced && signal_interrupts(t);
        return takes_signal || t->call.is_last_try ? IO_SIGNALLED : IO_SUSPENDED;
    }
    const struct io_hold *first = wait->holds;
    int subject = !wait->count ? 0 : first->d ? PEEK(first->d->source.fd) : first->number;
    long result = call_wait(t, io_wait_reason(wait), (uint64_t)subject, IO_SIGNALLED, IO_LATE);
    if (UNLIKELY(wait->pause) && result == CALL_PARKED) {
        t->g.deadline = MIN(t->g.deadline, clock_now() + wait->pause);
        t->g.goes_on_waiting = has_only_paused && wait->options & IO_DISTRUSTS_SILENCE;
    }
    return result;
}

long io_wait(struct thread *t, long outcome) {
    struct io_wait *wait = &t->wait.io;
    for (bool may_skip = true;; outcome = IO_GOES_ON, may_skip = false) {
        bool skips = false;
        if (outcome == IO_GOES_ON && wait->options & IO_IN_TURN && !wait->has_joined) {
            if (fails_for_its_flags(t)) return IO_CANNOT_WAIT;
            long result = join_all(t);
            if (result == IO_CLOSED || (result == IO_CANNOT_WAIT && !t->call.progress))
                return result;
        }
        if (outcome == IO_GOES_ON) {
            bool holds = t->call.progress || wait->options & IO_HOLDS_FIRST;
            if (holds && !wait->has_joined && !hold_all(t)) return IO_CLOSED;
            skips = may_skip && may_skip_attempt(t);
            outcome = skips ? -EAGAIN : attempt(t, wait->attempt);
            if (outcome == IO_GOES_ON) {
                wait->pause = 0;
                continue;
            }
        }
        if (outcome == -EAGAIN && !wait->has_joined) {
            if (fails_for_its_flags(t)) return IO_LATE;
            outcome = join_all(t) ?: -EAGAIN;
            if (outcome == IO_GOES_ON) continue;
        }
        if (UNLIKELY(outcome == IO_CANNOT_WAIT) && (t->call.progress || t->call.tries_only)) {
            if (!wait->has_joined && fails_for_its_flags(t)) return IO_LATE;
            if (!wait->has_joined && join_all(t) == IO_CLOSED) return IO_CLOSED;
            wait->options &= ~IO_DISTRUSTS_SILENCE;
            wait->pause = BLIND_PAUSE;
            outcome = -EAGAIN;
        }
        if (outcome != -EAGAIN) return outcome;
        outcome = park(t);
        /* Linux looks before it gives up. */
        if (!skips || (outcome != IO_LATE && outcome != IO_SIGNALLED)) return outcome;
    }
}

static long call_on(struct thread *t, const struct descriptor *d, long number,
                    const uint64_t a[6]) {
    return PEEK(d->kind) == KIND_TERMINAL ? call_on_terminal(t, number, a)
                                          : call_blocking(t, may_wait(t), number, a);
}

long io_leave_to_kernel(struct thread *t, const struct descriptor *d) {
    return t->call.tries_only ? IO_CANNOT_WAIT : call_on(t, d, number_of(t), arguments_of(t));
}

long io_call_briefly(struct thread *t, long number, const uint64_t a[6]) {
    long result = call_briefly(t, number, a);
    return result == CALL_EVICTED ? IO_GOES_ON : result == -EAGAIN ? IO_LATE : result;
}

/* If another process has been quicker, a thread only holds an M. A coroutine would hold up all the
 * others of its thread. */
long io_call(struct thread *t, const struct io_hold *hold, long number, const uint64_t a[6]) {
    const struct descriptor *d = hold->d;
    if (t->call.tries_only && !descriptor_is_private(d) && PEEK(d->kind) >= KIND_PIPE)
        return io_call_briefly(t, number, a);
    long result = call_on(t, d, number, a);
    return result == -EAGAIN ? IO_LATE : result;
}

long io_call_as_made(struct thread *t, const struct io_hold *hold) {
    COPY_ARGUMENTS(a, t);
    if (t->wait.io.count == 1) a[0] = (uint64_t)hold->fd;
    return io_call(t, hold, number_of(t), a);
}

static long attempt_in_kernel(struct thread *t, struct io_hold *holds) {
    return io_call_as_made(t, holds);
}

APART long io_transfer(struct thread *t, long outcome) {
    struct io_wait *wait = &t->wait.io;
    long result = io_wait(t, outcome);
    if (UNLIKELY(result == IO_CANNOT_WAIT) && !t->call.tries_only) {
        bool is_orphan = wait->holds->is_held && wait->holds->d->orphan.open;
        result = is_orphan ? attempt(t, attempt_in_kernel) : attempt_in_kernel(t, wait->holds);
    }
    if (call_is_unfinished(result) || result == IO_SUSPENDED) return result;
    if (t->call.progress > 0) return t->call.progress;
    switch (result) {
    case IO_LATE: return t->call.progress ?: -EAGAIN;
    /* A socket with a timeout is never restarted. */
    case IO_SIGNALLED: return t->call.until == NEVER ? RESTART_IF_ASKED : -EINTR;
    case IO_CLOSED: return RESTART_ALWAYS;
    default: return result;
    }
}

/* The kernel's answer is from a moment of this very call, so Linux could have given it too. It is
 * not used where another taker is likely to have made it stale. */
bool io_was_seen_readable(const struct thread *t, const struct io_hold *hold) {
    struct descriptor *d = hold->d;
    nanos since = t->wait.io.since;
    if (!since || ACQUIRE(d->source.readable_since) < since) return false;
    STORE(d->source.readable_since, 0);
    return !PEEK(d->source.sticky_events) && descriptor_is_private(d) &&
           PEEK(d->source.fd) == hold->number && !hold_is_lost(hold);
}

bool io_is_ready(struct thread *t, const struct io_hold *hold) {
    bool is_first = io_is_first(hold);
    if (!is_first && !t->call.tries_only) return false;
    bool is_ready = descriptor_readiness(hold->fd, hold->waiter.events);
    if (hold->waiter.role == READER) io_note_input(hold->d, hold->seen, !is_ready);
    /* A coroutine does not stay in line, so nobody would pass the turn to it. */
    if (is_ready && !is_first) t->wait.io.pause = BLIND_PAUSE;
    return is_ready && is_first;
}

bool io_buffers_are_sound(uintptr_t vector, size_t count) {
    if (count > IOV_MAX) return false;
    bool has_room = false;
    for (struct iovec each; count > 0; count--, vector += sizeof each) {
        if (!copy_in(&each, vector, sizeof each) ||
            !io_buffer_is_sound((uintptr_t)each.iov_base, each.iov_len))
            return false;
        has_room |= each.iov_len > 0;
    }
    return has_room;
}
