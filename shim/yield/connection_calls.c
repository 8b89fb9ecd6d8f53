/* accept and connect in a coroutine. Neither has a flag that says "do not block". */
#include "shim/coroutine/redirect.h"
#include "shim/coroutine/wait.h"
#include "shim/yield/sockets.h"
#include "shim/yield/turns.h"
#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

/* No event says that a Unix listener's backlog has room again. */
#define FULL_BACKLOG_RETRY (5 * MILLISECOND)

static long accept_when_ready(int fd, struct sockaddr *address, socklen_t *size, int flags) {
    struct wait wait = {0};
    for (;;) {
        struct turn turn;
        if (turn_begin_if_ready(&turn, fd, POLLIN)) {
            long result = wait_result_of(accept4(fd, address, size, flags));
            turn_end(&turn);
            return result;
        }
        if (!wait.events) {
            bool would_wait = descriptor_blocks(fd) && socket_option(fd, SO_ACCEPTCONN) &&
                              !(flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK));
            if (!would_wait) return wait_result_of(accept4(fd, address, size, flags));
            wait_for_descriptor(&wait, fd, POLLIN, true);
        }
        int result = wait_again(&wait);
        if (result) return result == -ETIMEDOUT ? -EAGAIN : result;
    }
}

static int replace_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags) {
    if (!wait_may_yield()) return accept4(fd, address, size, flags);
    int error = wait_errno();
    return (int)wait_finish(accept_when_ready(fd, address, size, flags), error);
}

static int replace_accept(int fd, struct sockaddr *address, socklen_t *size) {
    return wait_may_yield() ? replace_accept4(fd, address, size, 0) : accept(fd, address, size);
}

/* By a raw call, which cannot be cancelled while O_NONBLOCK is set. Repeating it reports how the
 * first one went. */
static long try_connect(int fd, const struct sockaddr *address, socklen_t size) {
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) != 0) return -wait_errno();
    long result = wait_result_of(syscall(SYS_connect, fd, address, size));
    fcntl(fd, F_SETFL, flags);
    return result;
}

static long connect_when_ready(int fd, const struct sockaddr *address, socklen_t size) {
    long first = try_connect(fd, address, size), result = first;
    bool backlog_is_full = first == -EAGAIN && socket_option(fd, SO_DOMAIN) == AF_UNIX;
    if (first != -EINPROGRESS && first != -EALREADY && !backlog_is_full) return first;

    struct wait wait;
    wait_for_descriptor(&wait, fd, POLLOUT, true);
    if (backlog_is_full) wait.retry_after = FULL_BACKLOG_RETRY;

    while (result == first || result == -EALREADY) {
        result = wait_again(&wait);
        if (result) return result == -ETIMEDOUT ? first : result;
        result = try_connect(fd, address, size);
    }
    /* Another thread may have been the first to hear that this attempt succeeded. */
    return result == -EISCONN && !backlog_is_full ? 0 : result;
}

static int replace_connect(int fd, const struct sockaddr *address, socklen_t size) {
    if (!wait_may_yield() || !descriptor_blocks(fd)) return connect(fd, address, size);
    int error = wait_errno();
    return (int)wait_finish(connect_when_ready(fd, address, size), error);
}

const struct redirect yield_connection_redirects[] = {
    {"accept", replace_accept, NULL},
    {"accept4", replace_accept4, NULL},
    {"connect", replace_connect, NULL},
    {0},
};
