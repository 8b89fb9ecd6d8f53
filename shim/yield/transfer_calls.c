/* read, write, recv, send and their kin in a coroutine: each is put as a struct transfer. */
#include "runtime/base/base.h"
#include "shim/coroutine/redirect.h"
#include "shim/coroutine/wait.h"
#include "shim/yield/cxx_streams.h"
#include "shim/yield/sockets.h"
#include "shim/yield/transfer.h"
#include "shim/yield/turns.h"
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

/* Any file */

#define CALLER __builtin_return_address(0)

static bool file_may_yield(int fd, const void *caller) {
    if (!wait_may_yield() || cxx_streams_hold(caller)) return false;
    int error = wait_errno();
    return wait_finish(yield_fd_kind(fd) != YIELD_FD_PLAIN, error);
}

static ssize_t transfer_file(int fd, const struct iovec *parts, int count, bool writes) {
    int error = wait_errno();
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
    struct transfer transfer = {fd, 0, writes, yield_fd_kind(fd), &message};
    long result = transfer_run(&transfer);
    if (result == -ENOTSOCK) {
        yield_fd_forget_kind(fd);
        transfer.kind = yield_fd_kind(fd);
        result = transfer_run(&transfer);
    }
    return wait_finish(result, error);
}

/* The kernel answers at once if there is nothing to move, or the vector is bad. */
static bool has_bytes(const struct iovec *parts, int count) {
    if (!parts || count > IOV_MAX) return false;
    for (int i = 0; i < count; i++)
        if (parts[i].iov_len) return true;
    return false;
}

static ssize_t replace_read(int fd, void *data, size_t size) {
    if (!size || !file_may_yield(fd, CALLER)) return read(fd, data, size);
    return transfer_file(fd, &(struct iovec){data, size}, 1, false);
}

static ssize_t replace_write(int fd, const void *data, size_t size) {
    if (!size || !file_may_yield(fd, CALLER)) return write(fd, data, size);
    return transfer_file(fd, &(struct iovec){(void *)data, size}, 1, true);
}

static ssize_t replace_readv(int fd, const struct iovec *parts, int count) {
    if (!file_may_yield(fd, CALLER) || !has_bytes(parts, count)) return readv(fd, parts, count);
    return transfer_file(fd, parts, count, false);
}

static ssize_t replace_writev(int fd, const struct iovec *parts, int count) {
    if (!file_may_yield(fd, CALLER) || !has_bytes(parts, count)) return writev(fd, parts, count);
    return transfer_file(fd, parts, count, true);
}

static ssize_t replace_checked_read(int fd, void *data, size_t size, size_t room) {
    if (size > room) __chk_fail();
    return replace_read(fd, data, size);
}

/* Sockets */

/* With these flags a call never waits for readiness, or cannot be made in parts. */
static bool socket_may_yield(int flags) {
    return !(flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE | MSG_FASTOPEN)) && wait_may_yield();
}

static ssize_t transfer_socket(int fd, struct msghdr *message, int flags, bool writes) {
    int error = wait_errno();
    return wait_finish(
        transfer_run(&(struct transfer){fd, flags, writes, YIELD_FD_SOCKET, message}), error);
}

static ssize_t replace_recvmsg(int fd, struct msghdr *message, int flags) {
    if (!message || !socket_may_yield(flags)) return recvmsg(fd, message, flags);
    return transfer_socket(fd, message, flags, false);
}

static ssize_t replace_sendmsg(int fd, const struct msghdr *message, int flags) {
    if (!message || !socket_may_yield(flags)) return sendmsg(fd, message, flags);
    return transfer_socket(fd, (struct msghdr *)message, flags, true);
}

static ssize_t replace_recvfrom(int fd, void *data, size_t size, int flags,
                                struct sockaddr *address, socklen_t *address_size) {
    if ((address && !address_size) || !socket_may_yield(flags))
        return recvfrom(fd, data, size, flags, address, address_size);

    struct msghdr message = {.msg_name = address,
                             .msg_namelen = address ? *address_size : 0,
                             .msg_iov = &(struct iovec){data, size},
                             .msg_iovlen = 1};
    ssize_t got = transfer_socket(fd, &message, flags, false);
    if (got >= 0 && address) *address_size = message.msg_namelen;
    return got;
}

static ssize_t replace_sendto(int fd, const void *data, size_t size, int flags,
                              const struct sockaddr *address, socklen_t address_size) {
    if (!socket_may_yield(flags)) return sendto(fd, data, size, flags, address, address_size);

    struct msghdr message = {.msg_name = (void *)address,
                             .msg_namelen = address_size,
                             .msg_iov = &(struct iovec){(void *)data, size},
                             .msg_iovlen = 1};
    return transfer_socket(fd, &message, flags, true);
}

static ssize_t replace_recv(int fd, void *data, size_t size, int flags) {
    if (!socket_may_yield(flags)) return recv(fd, data, size, flags);
    return replace_recvfrom(fd, data, size, flags, NULL, NULL);
}

static ssize_t replace_send(int fd, const void *data, size_t size, int flags) {
    if (!socket_may_yield(flags)) return send(fd, data, size, flags);
    return replace_sendto(fd, data, size, flags, NULL, 0);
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

static int replace_setsockopt(int fd, int level, int name, const void *value, socklen_t size) {
    if (level == SOL_SOCKET && name == SO_RCVLOWAT) transfer_note_low_water_mark();
    return setsockopt(fd, level, name, value, size);
}

/* Batches */

/* As on Linux, the timeout is looked at only after each message. */
static int replace_recvmmsg(int fd, struct mmsghdr *batch, unsigned count, int flags,
                            struct timespec *timeout) {
    if (!batch || !count || !socket_may_yield(flags) || (timeout && !length_is_valid(timeout)))
        return recvmmsg(fd, batch, count, flags, timeout);

    int error = wait_errno(), each_flags = flags & ~MSG_WAITFORONE;
    int64_t deadline = timeout ? moment_after(length_from(*timeout)) : NO_DEADLINE;
    unsigned done = 0;
    while (done < MIN(count, IOV_MAX)) {
        ssize_t got = replace_recvmsg(fd, &batch[done].msg_hdr, each_flags);
        if (got < 0) break;
        batch[done++].msg_len = got;
        if (flags & MSG_WAITFORONE) each_flags |= MSG_DONTWAIT;
        if (!timeout) continue;
        *timeout = length_to_timespec(length_until(deadline));
        if (!timeout->tv_sec && !timeout->tv_nsec) break;
    }
    return done ? (int)wait_finish(done, error) : -1;
}

static int replace_sendmmsg(int fd, struct mmsghdr *batch, unsigned count, int flags) {
    if (!batch || !count || !socket_may_yield(flags)) return sendmmsg(fd, batch, count, flags);

    int error = wait_errno();
    unsigned done = 0;
    for (bool whole = true; whole && done < MIN(count, IOV_MAX);) {
        const struct msghdr *message = &batch[done].msg_hdr;
        ssize_t sent = replace_sendmsg(fd, message, flags);
        if (sent < 0) break;
        batch[done++].msg_len = sent;
        whole = (size_t)sent == transfer_size_of(message->msg_iov, message->msg_iovlen);
    }
    return done ? (int)wait_finish(done, error) : -1;
}

/* sendfile cannot be told not to block, so it goes in pieces that a writable file has room for. */
static long sendfile_in_pieces(int out, int in, off_t *offset, size_t size, bool to_socket) {
    struct wait wait;
    wait_for_descriptor(&wait, out, POLLOUT, to_socket);
    size_t done = 0;
    long result = 0;
    while (done < size) {
        struct turn turn;
        if (!turn_begin_if_ready(&turn, out, POLLOUT)) {
            if ((result = wait_again(&wait))) break;
            continue;
        }
        size_t room = to_socket ? (size_t)socket_option(out, SO_SNDBUF) / 4 : PIPE_BUF;
        result = wait_result_of(sendfile(out, in, offset, MIN(size - done, room)));
        turn_end(&turn);
        if (result <= 0) break;
        done += result;
        wait.restartable = false;
        wait.false_alarms = 0;
    }
    if (done) return (long)done;
    return result == -ETIMEDOUT ? -EAGAIN : result;
}

static ssize_t replace_sendfile(int out, int in, off_t *offset, size_t size) {
    if (!size || !file_may_yield(out, CALLER)) return sendfile(out, in, offset, size);

    int error = wait_errno();
    enum yield_fd_kind kind = yield_fd_kind(out);
    bool is_stream = kind == YIELD_FD_SOCKET && socket_option(out, SO_TYPE) == SOCK_STREAM;
    if (!(is_stream || kind == YIELD_FD_PIPE) || !descriptor_blocks(out))
        return sendfile(out, in, offset, size);
    return wait_finish(
        sendfile_in_pieces(out, in, offset, MIN(size, TRANSFER_MOST_BYTES), is_stream), error);
}

const struct redirect yield_transfer_redirects[] = {
    {"read", replace_read, NULL},
    {"write", replace_write, NULL},
    {"readv", replace_readv, NULL},
    {"writev", replace_writev, NULL},
    {"recv", replace_recv, NULL},
    {"send", replace_send, NULL},
    {"recvfrom", replace_recvfrom, NULL},
    {"sendto", replace_sendto, NULL},
    {"recvmsg", replace_recvmsg, NULL},
    {"sendmsg", replace_sendmsg, NULL},
    {"recvmmsg", replace_recvmmsg, NULL},
    {"sendmmsg", replace_sendmmsg, NULL},
    {"sendfile", replace_sendfile, NULL},
    {"sendfile64", replace_sendfile, NULL},
    {"__read_chk", replace_checked_read, NULL},
    {"__recv_chk", replace_checked_recv, NULL},
    {"__recvfrom_chk", replace_checked_recvfrom, NULL},
    {"setsockopt", replace_setsockopt, NULL},
    {0},
};
