/* Calls on descriptors, in a coroutine. Each is put as its system call, which the scheduler tries
 * as it would a thread's. If it cannot, or the caller cannot yield, the call is glibc's own. */
#include "interpose/task/tried_call.h"
#include "shim/coroutine/redirect.h"
#include "shim/coroutine/wait.h"
#include "shim/load/request.h"
#include "shim/yield/cxx_streams.h"
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MASK_SIZE = 8 }; /* the kernel's */

static const sigset_t *mask_of(const struct tried_call *call) {
    const uint64_t *a = call->arguments;
    switch (call->number) {
    case SYS_ppoll: return (void *)a[3];
    case SYS_pselect6: return *(void **)a[5];
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2: return (void *)a[4];
    default: return NULL;
    }
}

/* Returns false if the call has not been made. Otherwise `result` and errno are as from glibc. */
static bool call_yielding(struct tried_call *call, long *result) {
    int error = wait_errno();
    for (struct wait wait = {.awaited = &call->awaited, .mask = mask_of(call)};;) {
        if (call->number != SYS_sendfile) pthread_testcancel();
        call->outcome = TRY_NOT_MADE;
        long outcome = request(REQUEST_TRY_CALL, 0, call);
        if (call->outcome != TRY_WAITS) {
            *result = wait_finish(outcome, error);
            return call->outcome == TRY_ENDED;
        }
        int waking = wait_again(&wait);
        call->is_interrupted = waking;
        call->may_restart = waking == -ERESTART;
    }
}

/* The value of the system call with those arguments if it can yield, and else that of `real`. */
#define YIELD_IF(condition, real, name, ...)                                                       \
    ({                                                                                             \
        long result_;                                                                              \
        (condition) && wait_may_yield() &&                                                         \
                call_yielding(&(struct tried_call){.number = SYS_##name,                           \
                                                   .arguments = {WORDS(__VA_ARGS__, 0, 0, 0, 0)}}, \
                              &result_)                                                            \
            ? result_                                                                              \
            : (real);                                                                              \
    })
#define WORDS(a, b, c, d, e, f, ...)                                                               \
    (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define YIELD(real, ...) YIELD_IF(true, real, __VA_ARGS__)

/* For a function that has its system call's name and arguments. */
#define YIELD_AS_IS(name, ...) YIELD(name(__VA_ARGS__), name, __VA_ARGS__)
#define YIELD_UNLESS_STREAM(name, ...)                                                             \
    YIELD_IF(!cxx_streams_hold(__builtin_return_address(0)), name(__VA_ARGS__), name, __VA_ARGS__)

/* Any file */

static ssize_t replace_read(int fd, void *data, size_t size) {
    return YIELD_UNLESS_STREAM(read, fd, data, size);
}

static ssize_t replace_write(int fd, const void *data, size_t size) {
    return YIELD_UNLESS_STREAM(write, fd, data, size);
}

static ssize_t replace_readv(int fd, const struct iovec *parts, int count) {
    return YIELD_UNLESS_STREAM(readv, fd, parts, count);
}

static ssize_t replace_writev(int fd, const struct iovec *parts, int count) {
    return YIELD_UNLESS_STREAM(writev, fd, parts, count);
}

static ssize_t replace_sendfile(int out, int in, off_t *offset, size_t size) {
    return YIELD_UNLESS_STREAM(sendfile, out, in, offset, size);
}

/* Sockets */

static ssize_t replace_recvfrom(int fd, void *data, size_t size, int flags,
                                struct sockaddr *address, socklen_t *address_size) {
    return YIELD_AS_IS(recvfrom, fd, data, size, flags, address, address_size);
}

static ssize_t replace_sendto(int fd, const void *data, size_t size, int flags,
                              const struct sockaddr *address, socklen_t address_size) {
    return YIELD_AS_IS(sendto, fd, data, size, flags, address, address_size);
}

static ssize_t replace_recv(int fd, void *data, size_t size, int flags) {
    return YIELD(recv(fd, data, size, flags), recvfrom, fd, data, size, flags);
}

static ssize_t replace_send(int fd, const void *data, size_t size, int flags) {
    return YIELD(send(fd, data, size, flags), sendto, fd, data, size, flags);
}

static ssize_t replace_recvmsg(int fd, struct msghdr *message, int flags) {
    return YIELD_AS_IS(recvmsg, fd, message, flags);
}

static ssize_t replace_sendmsg(int fd, const struct msghdr *message, int flags) {
    return YIELD_AS_IS(sendmsg, fd, message, flags);
}

static int replace_recvmmsg(int fd, struct mmsghdr *batch, unsigned count, int flags,
                            struct timespec *timeout) {
    return (int)YIELD_AS_IS(recvmmsg, fd, batch, count, flags, timeout);
}

static int replace_sendmmsg(int fd, struct mmsghdr *batch, unsigned count, int flags) {
    return (int)YIELD_AS_IS(sendmmsg, fd, batch, count, flags);
}

static int replace_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags) {
    return (int)YIELD_AS_IS(accept4, fd, address, size, flags);
}

static int replace_accept(int fd, struct sockaddr *address, socklen_t *size) {
    return (int)YIELD(accept(fd, address, size), accept4, fd, address, size);
}

static int replace_connect(int fd, const struct sockaddr *address, socklen_t size) {
    return (int)YIELD_AS_IS(connect, fd, address, size);
}

/* Readiness. The kernel changes some timeouts that glibc's callers keep, so it gets a copy. */

#define COPY_OF(timeout) ((timeout) ? &(struct timespec[]){*(timeout)}[0] : NULL)

static int replace_poll(struct pollfd *fds, nfds_t count, int timeout) {
    return (int)YIELD_AS_IS(poll, fds, count, timeout);
}

static int replace_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                         const sigset_t *mask) {
    return (int)YIELD(ppoll(fds, count, timeout, mask), ppoll, fds, count, COPY_OF(timeout), mask,
                      MASK_SIZE);
}

static int replace_select(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                          struct timeval *timeout) {
    return (int)YIELD_AS_IS(select, count, readable, writable, exceptional, timeout);
}

static int replace_pselect(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                           const struct timespec *timeout, const sigset_t *mask) {
    uintptr_t mask_and_size[] = {(uintptr_t)mask, MASK_SIZE};
    return (int)YIELD(pselect(count, readable, writable, exceptional, timeout, mask), pselect6,
                      count, readable, writable, exceptional, COPY_OF(timeout), mask_and_size);
}

static int replace_epoll_wait(int fd, struct epoll_event *events, int most, int timeout) {
    return (int)YIELD(epoll_wait(fd, events, most, timeout), epoll_pwait, fd, events, most,
                      timeout);
}

static int replace_epoll_pwait(int fd, struct epoll_event *events, int most, int timeout,
                               const sigset_t *mask) {
    return (int)YIELD(epoll_pwait(fd, events, most, timeout, mask), epoll_pwait, fd, events, most,
                      timeout, mask, MASK_SIZE);
}

/* Older glibcs lack it, so it is not called by name. */
static int (*real_epoll_pwait2)(int, struct epoll_event *, int, const struct timespec *,
                                const sigset_t *);

static int replace_epoll_pwait2(int fd, struct epoll_event *events, int most,
                                const struct timespec *timeout, const sigset_t *mask) {
    return (int)YIELD(real_epoll_pwait2(fd, events, most, timeout, mask), epoll_pwait2, fd, events,
                      most, timeout, mask, MASK_SIZE);
}

/* The forms of _FORTIFY_SOURCE */

static ssize_t replace_checked_read(int fd, void *data, size_t size, size_t room) {
    if (size > room) __chk_fail();
    return YIELD_UNLESS_STREAM(read, fd, data, size);
}

static ssize_t replace_checked_recv(int fd, void *data, size_t size, size_t room, int flags) {
    if (size > room) __chk_fail();
    return replace_recv(fd, data, size, flags);
}

static ssize_t replace_checked_recvfrom(int fd, void *data, size_t size, size_t room, int flags,
                                        struct sockaddr *address, socklen_t *address_size) {
    if (size > room) __chk_fail();
    return replace_recvfrom(fd, data, size, flags, address, address_size);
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

const struct redirect yield_descriptor_redirects[] = {
    {"read", replace_read, NULL},
    {"write", replace_write, NULL},
    {"readv", replace_readv, NULL},
    {"writev", replace_writev, NULL},
    {"sendfile", replace_sendfile, NULL},
    {"sendfile64", replace_sendfile, NULL},
    {"recv", replace_recv, NULL},
    {"send", replace_send, NULL},
    {"recvfrom", replace_recvfrom, NULL},
    {"sendto", replace_sendto, NULL},
    {"recvmsg", replace_recvmsg, NULL},
    {"sendmsg", replace_sendmsg, NULL},
    {"recvmmsg", replace_recvmmsg, NULL},
    {"sendmmsg", replace_sendmmsg, NULL},
    {"accept", replace_accept, NULL},
    {"accept4", replace_accept4, NULL},
    {"connect", replace_connect, NULL},
    {"poll", replace_poll, NULL},
    {"ppoll", replace_ppoll, NULL},
    {"select", replace_select, NULL},
    {"pselect", replace_pselect, NULL},
    {"epoll_wait", replace_epoll_wait, NULL},
    {"epoll_pwait", replace_epoll_pwait, NULL},
    {"epoll_pwait2", replace_epoll_pwait2, (void **)&real_epoll_pwait2},
    {"__read_chk", replace_checked_read, NULL},
    {"__recv_chk", replace_checked_recv, NULL},
    {"__recvfrom_chk", replace_checked_recvfrom, NULL},
    {"__poll_chk", replace_checked_poll, NULL},
    {"__ppoll_chk", replace_checked_ppoll, NULL},
    {0},
};
