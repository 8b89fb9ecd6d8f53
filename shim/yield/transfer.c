#include "shim/yield/transfer.h"
#include "runtime/base/base.h"
#include "shim/coroutine/wait.h"
#include "shim/yield/sockets.h"
#include "shim/yield/turns.h"
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <termios.h>

enum { TERMINAL_ROOM = 256 }; /* what a writable terminal takes without blocking */

/* Peeked data stays readable, so no event says that more has come. */
#define PEEK_RETRY (2 * MILLISECOND)

static atomic_bool low_water_marks_exist;

/* How far a transfer has got. The program's vector is never changed. */
struct progress {
    size_t done;
    struct iovec *parts; /* from the first that is not complete */
    size_t part_count, offset;
    size_t control_room;
};

void transfer_note_low_water_mark(void) { low_water_marks_exist = true; }

static void advance(struct progress *progress, size_t bytes) {
    progress->done += bytes;
    progress->offset += bytes;
    while (progress->part_count && progress->offset >= progress->parts->iov_len) {
        progress->offset -= progress->parts->iov_len;
        progress->parts++;
        progress->part_count--;
    }
}

size_t transfer_size_of(const struct iovec *parts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += parts[i].iov_len;
    return size;
}

/* The rest of the first part, up to `most` bytes. */
static struct iovec first_piece(const struct progress *progress, size_t most) {
    return (struct iovec){(char *)progress->parts->iov_base + progress->offset,
                          MIN(progress->parts->iov_len - progress->offset, most)};
}

/* Sockets */

__attribute__((noinline)) static long try_socket(const struct transfer *transfer,
                                                 const struct progress *progress) {
    struct msghdr *whole = transfer->message, message = *whole;
    struct iovec piece;
    int flags = transfer->flags | MSG_DONTWAIT;
    message.msg_iov = progress->parts;
    message.msg_iovlen = progress->part_count;
    if (progress->offset) {
        piece = first_piece(progress, SIZE_MAX);
        message.msg_iov = &piece;
        message.msg_iovlen = 1;
    }
    if (transfer->writes) {
        if (progress->done) {
            message.msg_controllen = 0;
            flags |= MSG_NOSIGNAL;
        }
        return wait_result_of(sendmsg(transfer->fd, &message, flags));
    }

    message.msg_controllen = progress->control_room;
    if (progress->done) message.msg_name = NULL;
    long got = wait_result_of(recvmsg(transfer->fd, &message, flags));
    if (got < 0) return got;
    if (!progress->done) whole->msg_namelen = message.msg_namelen;
    if (!progress->done || message.msg_controllen) whole->msg_controllen = message.msg_controllen;
    whole->msg_flags = message.msg_flags | (progress->done ? whole->msg_flags : 0);
    return got;
}

static bool carries_descriptors(struct msghdr *message) {
    for (struct cmsghdr *each = CMSG_FIRSTHDR(message); each; each = CMSG_NXTHDR(message, each))
        if (each->cmsg_level == SOL_SOCKET && each->cmsg_type == SCM_RIGHTS) return true;
    return false;
}

/* Whether a blocking receive that has `got` bytes, with room for more, would go on. */
static bool receive_wants_more(const struct transfer *transfer, size_t got) {
    int fd = transfer->fd;
    bool wants = transfer->flags & MSG_WAITALL ||
                 (low_water_marks_exist && got < (size_t)socket_option(fd, SO_RCVLOWAT));
    return wants && socket_option(fd, SO_TYPE) == SOCK_STREAM &&
           !carries_descriptors(transfer->message);
}

static short socket_events(int fd) {
    struct pollfd asked = {.fd = fd, .events = POLLRDHUP};
    poll(&asked, 1, 0);
    return asked.revents;
}

static bool peek_wants_more(const struct transfer *transfer, size_t got) {
    const struct msghdr *message = transfer->message;
    return got < transfer_size_of(message->msg_iov, message->msg_iovlen) &&
           receive_wants_more(transfer, got) && socket_option(transfer->fd, SO_DOMAIN) != AF_UNIX &&
           !socket_events(transfer->fd);
}

/* A call that has moved some bytes returns their number, and leaves the error for the next call. */
static bool error_is_next(const struct transfer *transfer) {
    const short broken = POLLERR | POLLHUP;
    if ((socket_events(transfer->fd) & broken) != broken) return false;
    int unread = 0;
    return transfer->writes || ioctl(transfer->fd, FIONREAD, &unread) != 0 || !unread;
}

/* Other files */

/* A raw terminal with VMIN 0 ends a read by its own timer. */
__attribute__((noinline)) static bool reads_by_timer(int terminal) {
    struct termios settings;
    return tcgetattr(terminal, &settings) == 0 && !(settings.c_lflag & ICANON) &&
           !settings.c_cc[VMIN];
}

static bool waits_for_readiness(const struct transfer *transfer) {
    int flags = fcntl(transfer->fd, F_GETFL);
    if (flags & O_NONBLOCK || (flags & O_ACCMODE) == (transfer->writes ? O_RDONLY : O_WRONLY))
        return false;
    return transfer->writes || transfer->kind != YIELD_FD_TERMINAL || !reads_by_timer(transfer->fd);
}

/* The most that a ready file takes without blocking. A device's writes must stay whole. */
static size_t safe_size(const struct transfer *transfer) {
    if (transfer->writes && transfer->kind == YIELD_FD_PIPE) return PIPE_BUF;
    return transfer->writes && transfer->kind == YIELD_FD_TERMINAL ? TERMINAL_ROOM : SIZE_MAX;
}

static long call_file(const struct transfer *transfer, const struct progress *progress, size_t most,
                      int flags) {
    const struct iovec *parts = progress->parts;
    int count = (int)progress->part_count;
    struct iovec piece;
    if (progress->offset || (most != SIZE_MAX && transfer_size_of(parts, count) > most)) {
        struct progress rest = *progress;
        advance(&rest, 0); /* past empty parts */
        piece = first_piece(&rest, most);
        parts = &piece;
        count = 1;
    }
    return wait_result_of(
        (transfer->writes ? pwritev2 : preadv2)(transfer->fd, parts, count, -1, flags));
}

__attribute__((noinline)) static long try_file(const struct transfer *transfer,
                                               const struct progress *progress) {
    /* A device may take RWF_NOWAIT as leave to do only part of what it is asked. */
    if (transfer->kind == YIELD_FD_PIPE || transfer->kind == YIELD_FD_EVENTS) {
        long result = call_file(transfer, progress, SIZE_MAX, RWF_NOWAIT);
        if (result != -EOPNOTSUPP) return result;
    }
    if (!waits_for_readiness(transfer)) return call_file(transfer, progress, SIZE_MAX, 0);

    struct turn turn;
    if (!turn_begin_if_ready(&turn, transfer->fd, transfer->writes ? POLLOUT : POLLIN))
        return -EAGAIN;
    long result = call_file(transfer, progress, safe_size(transfer), 0);
    turn_end(&turn);
    return result;
}

/* Both */

static bool wants_more(const struct transfer *transfer, const struct progress *progress) {
    if (!progress->part_count || progress->done >= TRANSFER_MOST_BYTES) return false;
    if (transfer->kind != YIELD_FD_SOCKET) return safe_size(transfer) != SIZE_MAX;
    return transfer->writes || receive_wants_more(transfer, progress->done);
}

long transfer_run(const struct transfer *transfer) {
    const struct msghdr *message = transfer->message;
    struct progress progress = {.parts = message->msg_iov,
                                .part_count = message->msg_iovlen,
                                .control_room = message->msg_controllen};
    bool is_socket = transfer->kind == YIELD_FD_SOCKET;
    bool peeks = !transfer->writes && transfer->flags & MSG_PEEK;
    struct wait wait = {0};
    long result, peeked = 0;

    for (;;) {
        if (progress.done && is_socket && error_is_next(transfer)) return (long)progress.done;
        result = is_socket ? try_socket(transfer, &progress) : try_file(transfer, &progress);
        bool moved = result > 0 && !peeks;
        if (moved) {
            advance(&progress, result);
            if (!wants_more(transfer, &progress)) break;
        } else if (result > 0 && peek_wants_more(transfer, result)) {
            peeked = result;
        } else if (result != -EAGAIN) {
            break;
        }

        if (!wait.events) {
            if (!descriptor_blocks(transfer->fd)) break;
            wait_for_descriptor(&wait, transfer->fd, transfer->writes ? POLLOUT : POLLIN,
                                is_socket);
        }
        if (moved || peeked) {
            wait.restartable = false;
            wait.false_alarms = 0;
        }
        if (moved) continue;

        if (peeked) wait.retry_after = PEEK_RETRY;
        result = wait_again(&wait);
        if (result && peeked) return peeked;
        if (result == -ETIMEDOUT) result = -EAGAIN;
        if (result) break;
    }
    return progress.done ? (long)progress.done : result;
}
