/* read, write, recv, send and their kin. Each is tried with a flag that makes that one call
 * non-blocking. What a blocking call would do in one go may then take several: `progress` counts
 * the bytes so far. */
#include "interpose/fd/wait.h"
#include "interpose/file/file.h"
#include "interpose/io/io.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum {
    MOST_AT_ONCE = 0x7ffff000, /* the kernel's MAX_RW_COUNT */
    NEVER_WAITS = MSG_DONTWAIT | MSG_ERRQUEUE,
};

static bool is_writing(long number) {
    return number == SYS_write || number == SYS_sendto || number == SYS_sendmsg ||
           number == SYS_writev || number == SYS_pwritev2;
}

static bool has_message(long number) { return number == SYS_sendmsg || number == SYS_recvmsg; }
static bool has_flags(long number) { return number == SYS_sendto || number == SYS_recvfrom; }
static bool is_plain(long number) { return number == SYS_read || number == SYS_write; }

static int flags_of(const struct thread *t) {
    long number = number_of(t);
    return has_flags(number)     ? (int)arguments_of(t)[3]
           : has_message(number) ? (int)arguments_of(t)[2]
                                 : 0;
}

/* The G's call as it was made, but for waiting. */
static long try_whole(struct thread *t, const struct descriptor *d, int fd) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    bool writing = is_writing(number);
    if (has_flags(number)) return sys(number, fd, a[1], a[2], a[3] | MSG_DONTWAIT, a[4], a[5]);
    if (has_message(number)) return sys(number, fd, a[1], a[2] | MSG_DONTWAIT);
    if (is_plain(number) && PEEK(d->kind) >= KIND_STREAM)
        return sys(writing ? SYS_sendto : SYS_recvfrom, fd, a[1], a[2], MSG_DONTWAIT);
    struct iovec one = {(void *)a[1], a[2]};
    return sys(writing ? SYS_pwritev2 : SYS_preadv2, fd, is_plain(number) ? (uintptr_t)&one : a[1],
               is_plain(number) ? 1 : a[2], -1, 0, RWF_NOWAIT);
}

/* Points `rest` at what follows the first `done` bytes: the remainder of a buffer that has been
 * begun, or else all that have not. False if nothing follows. */
static bool find_rest(const struct thread *t, size_t done, struct msghdr *rest,
                      struct iovec *part) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    struct msghdr all = {.msg_iov = (void *)a[1], .msg_iovlen = a[2]};
    *rest = (struct msghdr){.msg_iov = part, .msg_iovlen = 1};
    if (done >= MOST_AT_ONCE) return false;
    if (is_plain(number) || has_flags(number)) {
        *part = (struct iovec){(char *)a[1] + done, MIN(a[2], MOST_AT_ONCE) - done};
        return done < a[2];
    }
    if (has_message(number) && !copy_in(&all, a[1], sizeof all)) return false;
    for (size_t i = 0; i < all.msg_iovlen; done -= part->iov_len, i++) {
        if (!copy_in(part, (uintptr_t)&all.msg_iov[i], sizeof *part)) return false;
        if (done >= part->iov_len) continue;
        *part = (struct iovec){(char *)part->iov_base + done, part->iov_len - done};
        if (!done)
            *rest = (struct msghdr){.msg_iov = &all.msg_iov[i], .msg_iovlen = all.msg_iovlen - i};
        return true;
    }
    return false;
}

/* A socket call that has made progress leaves an error for the next call to report. */
static long try_rest(struct thread *t, const struct descriptor *d, int fd, struct msghdr *rest) {
    if (!descriptor_is_socket(d))
        return sys(SYS_pwritev2, fd, rest->msg_iov, rest->msg_iovlen, -1, 0, RWF_NOWAIT);
    if (PEEK(d->source.sticky_events) & EPOLLERR && descriptor_readiness(fd, 0) & EPOLLHUP)
        return 0;
    int flags = flags_of(t) | MSG_DONTWAIT;
    return is_writing(number_of(t)) ? sys(SYS_sendmsg, fd, rest, flags | MSG_NOSIGNAL)
                                    : sys(SYS_recvmsg, fd, rest, flags);
}

static long attempt_all(struct thread *t, struct descriptor *d, int fd) {
    struct msghdr rest;
    struct iovec part;
    for (;;) {
        size_t done = (size_t)t->call.progress;
        if (done && !find_rest(t, done, &rest, &part)) return 0;
        long result = done ? try_rest(t, d, fd, &rest) : try_whole(t, d, fd);
        if (result <= 0) return result;
        t->call.progress += result;
    }
}

static long attempt_some(struct thread *t, struct descriptor *d, int fd) {
    long number = number_of(t);
    uint64_t stamp = netpoll_stamp();
    long result = try_whole(t, d, fd);
    if (PEEK(d->kind) == KIND_TCP && (number == SYS_read || number == SYS_recvfrom) && !flags_of(t))
        STORE(d->drained, result > 0 && (uint64_t)result < arguments_of(t)[2] ? stamp + 1 : 0);
    /* Only a blocking read is told that a datagram socket has been shut down. */
    bool has_ended = result == -EAGAIN && PEEK(d->source.sticky_events) & EPOLLRDHUP &&
                     PEEK(d->kind) == KIND_DATAGRAM && !is_writing(number);
    return UNLIKELY(has_ended) ? IO_CANNOT_WAIT : result;
}

/* A FIFO that has never had a writer is at its end, which poll does not say. */
static long try_reading_fifo(struct thread *t, int fd) {
    const uint64_t *a = arguments_of(t);
    if ((sys(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY) return -EAGAIN;
    struct iovec one = {(void *)a[1], a[2]};
    return number_of(t) == SYS_read ? sys(SYS_vmsplice, fd, &one, 1, SPLICE_F_NONBLOCK)
                                    : sys(SYS_vmsplice, fd, a[1], a[2], SPLICE_F_NONBLOCK);
}

/* Whether the call waits for just what poll waits for. */
static bool terminal_follows_poll(int fd, enum role role) {
    struct termios modes;
    int group;
    if ((sys(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) == (role == READER ? O_WRONLY : O_RDONLY))
        return false;
    if (role == WRITER || sys(SYS_ioctl, fd, TIOCGPTN, &group) == 0) return true;
    if (sys(SYS_ioctl, fd, TIOCGPGRP, &group) == 0 && group != sys(SYS_getpgrp)) return false;
    return sys(SYS_ioctl, fd, TCGETS, &modes) == 0 &&
           ((modes.c_lflag & ICANON) || modes.c_cc[VMIN] == 1);
}

static bool has_sound_buffers(const struct thread *t) {
    const uint64_t *a = arguments_of(t);
    return is_plain(number_of(t)) ? io_buffer_is_sound(a[1], a[2])
                                  : io_buffers_are_sound(a[1], a[2]);
}

enum stage { TRYING, AWAITING_READINESS, IN_KERNEL };

static long transfer(struct thread *t, struct descriptor *d, enum role role) {
    int fd = (int)arguments_of(t)[0];
    enum descriptor_kind kind = PEEK(d->kind);
    if (t->call.stage == TRYING) {
        bool wants_all = kind != KIND_DATAGRAM && kind != KIND_EVENT &&
                         (role == WRITER || flags_of(t) & MSG_WAITALL);
        long result = io_retry(t, d, role, wants_all ? attempt_all : attempt_some);
        if (t->call.progress) return call_is_unfinished(result) ? result : t->call.progress;
        if (UNLIKELY(result == -ENOTSOCK) && is_plain(number_of(t))) {
            descriptor_misjudged(d);
            return RESTART_ALWAYS;
        }
        bool refuses_flag =
            result == -EOPNOTSUPP && !has_flags(number_of(t)) && !has_message(number_of(t));
        if (LIKELY(!refuses_flag && result != IO_CANNOT_WAIT)) return result;
        if (kind == KIND_PIPE && role == READER && (result = try_reading_fifo(t, fd)) != -EAGAIN)
            return result;
        t->call.stage = refuses_flag ? AWAITING_READINESS : IN_KERNEL;
    }
    return t->call.stage == IN_KERNEL ? io_real_call(t, d, fd) : io_call_when_ready(t, d, role);
}

static long read_or_write(struct thread *t, enum role role) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    struct descriptor *d = io_descriptor(t, (int)a[0]);
    if (!d) return -EBADF;
    enum descriptor_kind kind = PEEK(d->kind);
    if (kind == KIND_FILE) return file_transfer(t, d, role);
    if (t->call.stage == TRYING && !t->call.cleanup) {
        bool has_options =
            (number == SYS_preadv2 || number == SYS_pwritev2) && ((long)a[3] != -1 || (int)a[5]);
        if (kind == KIND_DEVICE || has_options || !a[2] ||
            (role == READER ? PEEK(d->has_low_water)
                            : kind == KIND_EVENT && !descriptor_never_waits(d)))
            t->call.stage = IN_KERNEL;
        else if (kind == KIND_TERMINAL)
            t->call.stage = has_sound_buffers(t) && terminal_follows_poll((int)a[0], role)
                                ? AWAITING_READINESS
                                : IN_KERNEL;
        else if (kind != KIND_EVENT && descriptor_never_waits(d))
            return call_at_once(number, a);
    }
    uint64_t lent = kind == KIND_EVENT && role == READER ? signals_lend_to_files(t) : 0;
    long result = kind == KIND_EVENT && !t->call.cleanup && descriptor_never_waits(d)
                      ? call_at_once(number, a)
                      : transfer(t, d, role);
    if (UNLIKELY(lent)) signals_reclaim(t, lent);
    return result;
}

long call_read(struct thread *t) { return read_or_write(t, READER); }
long call_write(struct thread *t) { return read_or_write(t, WRITER); }

static struct msghdr message_of(const struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct msghdr message = {0};
    if (has_message(number_of(t)))
        copy_in(&message, a[1], sizeof message);
    else
        message.msg_name = (void *)a[4];
    return message;
}

long call_receive(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct descriptor *d = io_descriptor(t, (int)a[0]);
    if (!d) return -EBADF;
    int flags = flags_of(t);
    if (t->call.stage == TRYING && !t->call.cleanup) {
        if (flags & NEVER_WAITS || descriptor_never_waits(d)) return call_at_once(number_of(t), a);
        if (!descriptor_is_socket(d) || PEEK(d->has_low_water) || flags & MSG_OOB ||
            (flags & MSG_WAITALL && (flags & MSG_PEEK || message_of(t).msg_controllen)))
            t->call.stage = IN_KERNEL;
    }
    return transfer(t, d, READER);
}

long call_send(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct descriptor *d = io_descriptor(t, (int)a[0]);
    if (!d) return -EBADF;
    int flags = flags_of(t);
    if (t->call.stage == TRYING && !t->call.cleanup) {
        bool is_socket = descriptor_is_socket(d);
        if ((PEEK(d->is_local) || !is_socket) && message_of(t).msg_controllen) descriptors_shared();
        if (flags & MSG_DONTWAIT || descriptor_never_waits(d)) return call_at_once(number_of(t), a);
        if (!is_socket || flags & (MSG_FASTOPEN | MSG_ZEROCOPY | MSG_OOB)) {
            t->call.stage = IN_KERNEL;
        } else if (PEEK(d->kind) == KIND_DATAGRAM && message_of(t).msg_name) {
            /* poll knows nothing of the receiver that this one datagram is for. */
            long result = try_whole(t, d, (int)a[0]);
            if (result != -EAGAIN) return result;
            t->call.stage = IN_KERNEL;
        }
    }
    return transfer(t, d, WRITER);
}
