/* Making sockets and connections, and moving batches of messages. */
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

long call_accept(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct descriptor *d = io_descriptor(t, (int)a[0]);
    if (!d) return -EBADF;
    if (t->call.cleanup) return accepted(t, d, io_call_when_ready(t, d, READER));
    if (descriptor_never_waits(d)) return accepted(t, d, call_at_once(number_of(t), a));
    bool bad_flags = number_of(t) == SYS_accept4 && (int)a[3] & ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (bad_flags || !descriptor_is_socket(d) || !socket_option((int)a[0], SO_ACCEPTCONN))
        return accepted(t, d, call_may_wait(t));
    /* One that was made before barrow woke up. */
    if (PEEK(d->kind) == KIND_STREAM && PEEK(d->is_local) &&
        socket_option((int)a[0], SO_PROTOCOL) == IPPROTO_TCP) {
        STORE(d->is_local, false);
        STORE(d->kind, KIND_TCP);
    }
    return accepted(t, d, io_call_when_ready(t, d, READER));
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

static long attempt_connect(struct thread *t, struct descriptor *d, int fd) {
    (void)d;
    const uint64_t *a = arguments_of(t);
    if (t->call.progress) return connect_outcome(fd, a);
    long flags = sys(SYS_fcntl, fd, F_GETFL);
    if (flags < 0 || flags & O_NONBLOCK) return sys(SYS_connect, fd, a[1], a[2]);
    sys(SYS_fcntl, fd, F_SETFL, flags | O_NONBLOCK);
    long result = sys(SYS_connect, fd, a[1], a[2]);
    sys(SYS_fcntl, fd, F_SETFL, flags);
    if (result != -EINPROGRESS && result != -EALREADY) return result;
    t->call.progress = result;
    return connect_outcome(fd, a);
}

long call_connect(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct descriptor *d = io_descriptor(t, (int)a[0]);
    if (!d) return -EBADF;
    if (!t->call.cleanup) {
        if (descriptor_never_waits(d) && !PEEK(d->is_local)) return call_at_once(SYS_connect, a);
        if (PEEK(d->kind) != KIND_TCP &&
            (PEEK(d->kind) != KIND_STREAM || socket_option((int)a[0], SO_PROTOCOL) != IPPROTO_TCP))
            return call_may_wait(t);
    }
    long result = t->call.stage ? IO_CANNOT_WAIT : io_retry(t, d, WRITER, attempt_connect);
    if (result == -EAGAIN && t->call.progress) return t->call.progress;
    if (result != IO_CANNOT_WAIT) return result;
    t->call.stage = 1;
    return call_may_wait(t);
}

long call_setsockopt(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    int level = (int)a[1], name = (int)a[2];
    long result = call_at_once(SYS_setsockopt, a);
    struct descriptor *d = result == 0 ? descriptor_known(t, (int)a[0]) : NULL;
    if (!d) return result;
    lock(&d->source.lock);
    if (level == SOL_SOCKET) d->timeouts[READER] = d->timeouts[WRITER] = TIMEOUT_UNKNOWN;
    if (level == SOL_SOCKET && name == SO_RCVLOWAT)
        STORE(d->has_low_water, socket_option((int)a[0], name) > 1);
    if (level == SOL_TCP && name == TCP_ULP && PEEK(d->kind) == KIND_TCP) {
        STORE(d->kind, KIND_STREAM); /* reads now stop at the end of a record */
        STORE(d->drained, 0);
    }
    unlock(&d->source.lock);
    return result;
}

static bool first_message_is_sound(uintptr_t messages) {
    struct msghdr first;
    return copy_in(&first, messages, sizeof first) &&
           io_buffers_are_sound((uintptr_t)first.msg_iov, first.msg_iovlen);
}

long call_recvmmsg(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct descriptor *d = io_descriptor(t, (int)a[0]);
    if (!d) return -EBADF;
    if (!t->call.cleanup) {
        if (a[3] & (MSG_DONTWAIT | MSG_ERRQUEUE) || !(unsigned)a[2] || descriptor_never_waits(d))
            return call_at_once(SYS_recvmmsg, a);
        if (!descriptor_is_socket(d) || a[4] || a[3] & MSG_OOB || !first_message_is_sound(a[1]))
            return call_may_wait(t);
    }
    return io_call_when_ready(t, d, READER);
}

long call_sendmmsg(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct descriptor *d = descriptor_of(t, (int)a[0]);
    if (!d) return -EBADF;
    if (PEEK(d->is_local) || !descriptor_is_socket(d)) descriptors_shared();
    return a[3] & MSG_DONTWAIT || descriptor_never_waits(d) ? call_at_once(SYS_sendmmsg, a)
                                                            : call_may_wait(t);
}
