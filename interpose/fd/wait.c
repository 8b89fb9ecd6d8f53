#include "interpose/fd/wait.h"

#include "interpose/fd/fd.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>

static struct descriptor *descriptor_of_source(struct poll_source *source) {
    return CONTAINER_OF(source, struct descriptor, source);
}

static bool has_joined(const struct thread *t) { return t->call.cleanup == io_finish; }

struct descriptor *io_descriptor(struct thread *t, long fd) {
    return has_joined(t) ? descriptor_of_source(t->wait.io.one.source) : descriptor_of(t, fd);
}

long io_join(struct descriptor *d, struct poll_waiter *waiter) {
    lock(&d->source.lock);
    long result = d->orphan.open || !PEEK(d->kind) ? -EBADF : netpoll_join(&d->source, waiter);
    unlock(&d->source.lock);
    return result;
}

void io_leave(struct poll_waiter *waiter) {
    struct descriptor *d = descriptor_of_source(waiter->source);
    lock(&d->source.lock);
    netpoll_leave(waiter);
    descriptor_unlock_after_leaving(d);
}

void io_finish(struct thread *t) {
    if (has_joined(t)) io_leave(&t->wait.io.one);
    t->call.cleanup = NULL;
}

bool descriptor_is_nonblocking(struct descriptor *d, int fd) {
    return descriptor_is_private(d) ? PEEK(d->nonblocking)
                                    : sys(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK;
}

unsigned descriptor_readiness(int fd, unsigned events) {
    struct pollfd asked = {fd, (short)events, 0};
    while (sys(SYS_poll, &asked, 1, 0) == -EINTR) {
    }
    return (unsigned short)asked.revents;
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

/* `generation` is from before the call was tried: the number may have been closed since. */
static long join(struct thread *t, struct descriptor *d, enum role role, uint16_t generation) {
    struct poll_waiter *waiter = &t->wait.io.one;
    *waiter = (struct poll_waiter){
        .g = &t->g, .role = role, .events = role == READER ? EPOLLIN : EPOLLOUT};
    lock(&d->source.lock);
    long result = PEEK(d->source.generation) != generation || d->orphan.open ? RESTART_ALWAYS
                  : netpoll_join(&d->source, waiter) < 0                     ? IO_CANNOT_WAIT
                                                                             : 0;
    nanos timeout = result ? 0 : timeout_of(d, role);
    unlock(&d->source.lock);
    if (result) return result;
    if (timeout && t->call.until == NEVER) call_limit_after(t, timeout);
    t->wait.io.generation = generation;
    t->call.cleanup = io_finish;
    return 0;
}

/* A socket with a timeout is never restarted. */
static long park(struct thread *t, struct descriptor *d, enum role role, bool has_tried) {
    long if_signalled = !has_tried               ? RESTART_ALWAYS
                        : t->call.until == NEVER ? RESTART_IF_ASKED
                                                 : -EINTR;
    return call_wait(t,
                     t->call.is_poll  ? BARROW_WAIT_POLL
                     : role == READER ? BARROW_WAIT_READ
                                      : BARROW_WAIT_WRITE,
                     (uint64_t)PEEK(d->source.fd), if_signalled,
                     has_tried ? -EAGAIN : RESTART_ALWAYS);
}

/* Whatever has arrived since will bring an event, so the attempt can be saved. */
static bool is_drained(struct descriptor *d, enum role role, uint64_t *stamp) {
    uint64_t drained = PEEK(d->drained);
    if (role != READER || !drained || ACQUIRE(d->source.stamps[READER]) >= drained ||
        PEEK(d->source.sticky_events) || !descriptor_is_private(d) || PEEK(d->nonblocking) ||
        (d->timeouts[READER] && d->timeouts[READER] < MILLISECOND))
        return false;
    *stamp = drained - 1;
    return true;
}

/* The lock keeps the number from being closed and given to another file meanwhile. */
static long attempt_joined(struct thread *t, struct descriptor *d, io_attempt *attempt) {
    lock(&d->source.lock);
    bool same = PEEK(d->source.generation) == t->wait.io.generation;
    long result = same               ? attempt(t, d, PEEK(d->source.fd))
                  : d->source.barred ? IO_CANNOT_WAIT
                                     : RESTART_ALWAYS;
    unlock(&d->source.lock);
    return result;
}

long io_retry(struct thread *t, struct descriptor *d, enum role role, io_attempt *attempt) {
    for (;;) {
        uint16_t generation = ACQUIRE(d->source.generation);
        uint64_t stamp = netpoll_stamp();
        bool tries = true;
        if (has_joined(t)) {
            long result = attempt_joined(t, d, attempt);
            if (result != -EAGAIN) return result;
        } else {
            int fd = (int)arguments_of(t)[0];
            tries = !is_drained(d, role, &stamp);
            long result = tries ? attempt(t, d, fd) : -EAGAIN;
            if (result != -EAGAIN || (!t->call.is_poll && descriptor_is_nonblocking(d, fd)))
                return result;
            if ((result = join(t, d, role, generation))) return result;
            if (!tries && PEEK(d->source.sticky_events)) continue; /* it came with the last data */
        }
        if (!netpoll_has_news(&t->wait.io.one, stamp)) return park(t, d, role, tries);
    }
}

long io_await_ready(struct thread *t, struct descriptor *d, enum role role) {
    struct poll_waiter *waiter = &t->wait.io.one;
    if (!has_joined(t)) {
        uint16_t generation = ACQUIRE(d->source.generation);
        int fd = PEEK(d->source.fd);
        long result =
            descriptor_is_nonblocking(d, fd) ? IO_CANNOT_WAIT : join(t, d, role, generation);
        if (result) return result == IO_CANNOT_WAIT ? fd : result;
    }
    lock(&d->source.lock);
    bool same = PEEK(d->source.generation) == t->wait.io.generation;
    int fd = PEEK(d->source.fd);
    bool ready = same && !waiter->link.previous && descriptor_readiness(fd, waiter->events);
    unlock(&d->source.lock);
    return !same ? RESTART_ALWAYS : ready ? fd : park(t, d, role, true);
}

long io_real_call(struct thread *t, const struct descriptor *d, long fd) {
    COPY_ARGUMENTS(a, t);
    a[0] = (uint64_t)fd;
    return PEEK(d->kind) == KIND_TERMINAL ? call_on_terminal(t, number_of(t), a)
                                          : call_blocking(t, may_wait(t), number_of(t), a);
}

long io_call_when_ready(struct thread *t, struct descriptor *d, enum role role) {
    long fd = io_await_ready(t, d, role);
    return fd < 0 ? fd : io_real_call(t, d, fd);
}

bool io_buffer_is_sound(uintptr_t start, size_t length) {
    return start < USER_ADDRESS_END && length <= USER_ADDRESS_END - start;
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
