/* Making sockets and connections, and ending them. */
#include "interpose/fd/wait.h"
#include "interpose/io/io.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

static long socket_opened(struct thread *t, long fd) {
    const uint64_t *a = arguments_of(t);
    int family = (int)a[0], type = (int)a[1] & ~(SOCK_NONBLOCK | SOCK_CLOEXEC),
        protocol = (int)a[2];
    bool is_ip = family == AF_INET || family == AF_INET6;
    enum descriptor_kind kind = type != SOCK_STREAM                               ? KIND_DATAGRAM
                                : is_ip && (!protocol || protocol == IPPROTO_TCP) ? KIND_TCP
                                                                                  : KIND_STREAM;
    if (family == AF_ALG) kind = KIND_DEVICE; /* its calls do work that poll does not follow */
    struct descriptor *d =
        descriptor_known(t, descriptor_opened(t, fd, kind, a[1] & SOCK_NONBLOCK));
    if (fd >= 0 && d) STORE(d->is_local, family == AF_UNIX);
    return fd;
}

long call_socket(struct thread *t) {
    return socket_opened(t, call_at_once(SYS_socket, arguments_of(t)));
}

long call_socketpair(struct thread *t) {
    long result = call_at_once(SYS_socketpair, arguments_of(t));
    int pair[2];
    if (result == 0 && copy_in(pair, arguments_of(t)[3], sizeof pair))
        for (int i = 0; i < 2; i++) socket_opened(t, pair[i]);
    return result;
}

static long accepted(struct thread *t, const struct descriptor *listener, long fd) {
    if (fd < 0) return fd;
    enum descriptor_kind kind = PEEK(listener->kind);
    if (kind < KIND_DATAGRAM) return descriptor_created(t, fd);
    bool nonblocking = number_of(t) == SYS_accept4 && arguments_of(t)[3] & SOCK_NONBLOCK;
    struct descriptor *d = descriptor_known(t, descriptor_opened(t, fd, kind, nonblocking));
    if (d) {
        STORE(d->has_low_water, PEEK(listener->has_low_water));
        STORE(d->is_local, PEEK(listener->is_local));
    }
    return fd;
}

static long attempt_accept(struct thread *t, struct io_hold *hold) {
    bool waits =
        !io_is_ready(t, hold) && (t->call.waited || socket_option(hold->fd, SO_ACCEPTCONN));
    return waits ? -EAGAIN : io_call_as_made(t, hold);
}

long call_accept(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (io_has_begun(t)) return accepted(t, t->wait.io.holds->d, io_resume(t));
    struct descriptor *d = descriptor_of(t, (int)a[0]);
    if (!d) return -EBADF;
    if (descriptor_never_waits(d)) {
        io_note_input(d, 0, false);
        return accepted(t, d, call_at_once(number_of(t), a));
    }
    bool bad_flags = number_of(t) == SYS_accept4 && (int)a[3] & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (bad_flags || !descriptor_is_socket(d)) return accepted(t, d, io_leave_to_kernel(t, d));
    return accepted(t, d, io_start(t, d, READER, attempt_accept, IO_IN_TURN));
}

/* These leave the socket as a blocking connect would. Connecting again is safe only after success:
 * after a shutdown it would start afresh. */
static long connect_outcome(int fd, const uint64_t a[6]) {
    unsigned events = descriptor_readiness(fd, EPOLLOUT);
    if (!events) return -EAGAIN;
    if (events & EPOLLHUP) {
        int error = socket_option(fd, SO_ERROR);
        sys(SYS_connect, fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
        return error ? -error : -ECONNABORTED;
    }
    long result = sys(SYS_connect, fd, a[1], a[2]);
    return result == -EISCONN ? 0 : result;
}

/* Once it is under way, `call.progress` is the error with which it times out. */
static long attempt_connect(struct thread *t, struct io_hold *hold) {
    const uint64_t *a = arguments_of(t);
    int fd = hold->fd;
    if (!t->call.progress) {
        long flags = sys(SYS_fcntl, fd, F_GETFL);
        if (flags < 0 || flags & O_NONBLOCK) return io_call_as_made(t, hold);
        sys(SYS_fcntl, fd, F_SETFL, flags | O_NONBLOCK);
        long result = sys(SYS_connect, fd, a[1], a[2]);
        sys(SYS_fcntl, fd, F_SETFL, flags);
        /* No event says that a Unix listener's backlog has room again. */
        if (result == -EAGAIN) return PEEK(hold->d->is_local) ? IO_CANNOT_WAIT : IO_LATE;
        if (result != -EINPROGRESS && result != -EALREADY) return result;
        t->call.progress = result;
    }
    long result = connect_outcome(fd, a);
    if (result != -EAGAIN) t->call.progress = 0;
    return result;
}

long call_connect(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (io_has_begun(t)) return io_resume(t);
    struct descriptor *d = descriptor_of(t, (int)a[0]);
    if (!d) return -EBADF;
    bool is_local = PEEK(d->is_local);
    if (descriptor_never_waits(d) && !is_local) return call_at_once(SYS_connect, a);
    bool is_tcp =
        PEEK(d->kind) == KIND_TCP || (PEEK(d->kind) == KIND_STREAM && !is_local &&
                                      socket_option((int)a[0], SO_PROTOCOL) == IPPROTO_TCP);
    bool can_be_tried = is_tcp || (t->call.tries_only && is_local && descriptor_is_socket(d));
    return can_be_tried ? io_start(t, d, WRITER, attempt_connect, 0) : io_leave_to_kernel(t, d);
}

/* A writer that waits for room in a Unix socket gets no event from this. */
long call_shutdown(struct thread *t) {
    long result = call_quick(t);
    struct descriptor *d = result == 0 ? descriptor_known(t, (int)arguments_of(t)[0]) : NULL;
    if (d && PEEK(d->is_local)) {
        lock(&d->source.lock);
        netpoll_stir(&d->source);
        unlock(&d->source.lock);
    }
    return result;
}

long call_setsockopt(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int level = (int)a[1], name = (int)a[2];
    long result = call_at_once(SYS_setsockopt, a);
    struct descriptor *d = result == 0 ? descriptor_known(t, (int)a[0]) : NULL;
    if (!d) return result;
    if (level == SOL_SOCKET && name == SO_RCVLOWAT)
        STORE(d->has_low_water, socket_option((int)a[0], name) > 1);
    if (level != SOL_SOCKET && name != TCP_ULP) return result;
    lock(&d->source.lock);
    if (level == SOL_SOCKET) d->timeouts[READER] = d->timeouts[WRITER] = TIMEOUT_UNKNOWN;
    if (level == SOL_TCP && name == TCP_ULP && PEEK(d->kind) == KIND_TCP) {
        STORE(d->kind, KIND_STREAM); /* reads now stop at the end of a record */
        STORE(d->drained, 0);
    }
    unlock(&d->source.lock);
    return result;
}
