/* Reading and writing where no flag says "do not wait": terminals, FIFOs, and on older kernels any
 * pipe. The first in line makes the real call once poll says that it can be made. If another
 * process is quicker, the call waits in the kernel, and its result is right all the same. */
#include "interpose/io/transfer.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/stat.h>

enum { TERMINAL_ROOM = 256 }; /* what a writable terminal surely takes */

/* Whether a read waits for just what poll waits for. */
static bool terminal_follows_poll(int fd) {
    struct termios modes;
    int group;
    if (sys(SYS_ioctl, fd, TIOCGPTN, &group) == 0) return true;
    if (sys(SYS_ioctl, fd, TIOCGPGRP, &group) == 0 && group != sys(SYS_getpgrp)) return false;
    return sys(SYS_ioctl, fd, TCGETS, &modes) == 0 &&
           ((modes.c_lflag & ICANON) || modes.c_cc[VMIN]);
}

/* Whether the call would wait, and for what poll waits for. */
static bool follows_poll(struct thread *t, const struct io_hold *hold) {
    if (t->call.waited || t->call.progress) return true;
    struct transfer transfer = transfer_of(t);
    long mode = sys(SYS_fcntl, hold->fd, F_GETFL) & O_ACCMODE;
    if (mode == (transfer.writes ? O_RDONLY : O_WRONLY) ||
        !(transfer.form == FORM_BUFFER ? io_buffer_is_sound(transfer.data, transfer.length)
                                       : io_buffers_are_sound(transfer.data, transfer.length)))
        return false;
    /* No event is smaller, so it fails at once. */
    if (PEEK(hold->d->kind) == KIND_EVENT && transfer_size(&transfer) < sizeof(uint64_t))
        return false;
    return transfer.writes || PEEK(hold->d->kind) != KIND_TERMINAL ||
           terminal_follows_poll(hold->fd);
}

/* A read that was waiting when the master closed is told so. A new one finds only the end. */
static bool has_lost_its_master(const struct io_hold *hold) {
    struct statx about;
    return PEEK(hold->d->kind) == KIND_TERMINAL && descriptor_readiness(hold->fd, 0) & EPOLLHUP &&
           sys(SYS_statx, hold->fd, "", AT_EMPTY_PATH, STATX_TYPE, &about) == 0 &&
           about.stx_rdev_major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
}

static long attempt_as_made(struct thread *t, struct io_hold *hold) {
    if (!io_is_ready(t, hold) && follows_poll(t, hold)) return -EAGAIN;
    long result = io_call_as_made(t, hold);
    return !result && t->call.waited && has_lost_its_master(hold) ? -EIO : result;
}

static long call_briefly_as_made(struct thread *t, const struct io_hold *hold) {
    COPY_ARGUMENTS(a, t);
    a[0] = (uint64_t)hold->fd;
    return io_call_briefly(t, number_of(t), a);
}

/* An empty FIFO that has never had a writer is at its end, which poll does not say. vmsplice does,
 * and takes nothing when it has nowhere to put it. */
static long attempt_pipe_read(struct thread *t, struct io_hold *hold) {
    long result = attempt_as_made(t, hold);
    if (result == -EAGAIN && !t->call.waited && !PEEK(hold->d->has_had_writer)) {
        struct iovec nowhere = {NULL, 1};
        bool has_writer = sandbox_allows(SYS_vmsplice) &&
                          ((sys(SYS_fcntl, hold->fd, F_GETFL) & O_ACCMODE) == O_RDWR ||
                           sys(SYS_vmsplice, hold->fd, &nowhere, 1, SPLICE_F_NONBLOCK) == -EAGAIN);
        if (!has_writer) result = call_briefly_as_made(t, hold);
    }
    if (result > 0 || result == -EAGAIN) STORE(hold->d->has_had_writer, true);
    return result;
}

enum certainty { SURELY_FITS, MIGHT_FIT };

/* `most` is 0 for all that is left. */
static long write_piece(struct thread *t, const struct io_hold *hold,
                        const struct transfer *transfer, size_t most, enum certainty certainty) {
    struct rest rest;
    size_t done = (size_t)t->call.progress;
    long result = 0;
    if (!done && !most) {
        result = certainty == MIGHT_FIT ? call_briefly_as_made(t, hold) : io_call_as_made(t, hold);
    } else if (transfer_rest(transfer, done, most, &rest)) {
        uint64_t a[6] = {(uint64_t)hold->fd, (uintptr_t)rest.message.msg_iov,
                         rest.message.msg_iovlen};
        result = certainty == MIGHT_FIT ? io_call_briefly(t, SYS_writev, a)
                                        : io_call(t, hold, SYS_writev, a);
    }
    if (result <= 0) return result;
    t->call.progress += result;
    return (size_t)t->call.progress < transfer_size(transfer) ? IO_GOES_ON : 0;
}

/* poll says only whether a pipe has a free page. A write may also fit in the last page that has
 * been begun, and one that fits must stay whole. So whatever might fit gets its chance in the real
 * call, and the rest goes a page at a time. */
static long attempt_pipe_write(struct thread *t, struct io_hold *hold) {
    struct transfer transfer = transfer_of(t);
    size_t left = transfer_size(&transfer) - (size_t)t->call.progress;
    bool is_ready = io_is_ready(t, hold), is_new = !t->call.waited && !t->call.progress;
    if (is_ready ? left <= PIPE_BUF : !follows_poll(t, hold))
        return write_piece(t, hold, &transfer, 0, SURELY_FITS);
    if (!is_ready && (!is_new || !io_is_first(hold) || left >= PAGE)) return -EAGAIN;
    int used = 0;
    long capacity = sys(SYS_fcntl, hold->fd, F_GETPIPE_SZ);
    sys(SYS_ioctl, hold->fd, FIONREAD, &used);
    if ((long)left <= capacity - used && (is_new || !used))
        return write_piece(t, hold, &transfer, 0, used ? MIGHT_FIT : SURELY_FITS);
    if (!is_ready) return -EAGAIN;
    size_t room = used ? PIPE_BUF : (size_t)MAX(capacity, PIPE_BUF);
    return write_piece(t, hold, &transfer, room, SURELY_FITS);
}

/* A terminal keeps a write whole, so only a coroutine's goes in pieces. */
static long attempt_terminal_write(struct thread *t, struct io_hold *hold) {
    struct transfer transfer = transfer_of(t);
    if (!io_is_ready(t, hold) && follows_poll(t, hold)) return -EAGAIN;
    return write_piece(t, hold, &transfer,
                       transfer_size(&transfer) > TERMINAL_ROOM ? TERMINAL_ROOM : 0, SURELY_FITS);
}

APART long untriable_start(struct thread *t, struct descriptor *d, enum role role) {
    enum descriptor_kind kind = PEEK(d->kind);
    io_attempt *attempt = attempt_as_made;
    if (kind == KIND_PIPE) attempt = role == WRITER ? attempt_pipe_write : attempt_pipe_read;
    if (role == WRITER && kind == KIND_TERMINAL && t->call.tries_only)
        attempt = attempt_terminal_write;
    return io_start(t, d, role, attempt, IO_IN_TURN);
}
