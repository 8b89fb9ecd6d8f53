/* Socket calls that have waited, or have moved some of their bytes. Linux treats such a call
 * otherwise than a new one, and by the socket's family:
 *
 *                             Unix                          TCP and the rest
 *   woken by the end          the socket's error, or EPIPE  as a new call
 *   SIGPIPE                   never                         only if nothing was sent
 *   an error after progress   is dropped                    stays for the next call
 *   SO_SNDTIMEO counts from   the last progress             the start
 *   a sender goes on when     anything fits                 poll says so */
#include "interpose/io/transfer.h"

#include <asm/ioctls.h>
#include <linux/sockios.h>
#include <poll.h>

/* `call.stage` says whether a sender has found room since it was last woken. */
enum { STALLED, FLOWING };

long stream_error_for_waiter(const struct io_hold *hold, long error) {
    return error == -EPIPE ? -(socket_option(hold->fd, SO_ERROR) ?: EPIPE) : error;
}

static long send_again(struct thread *t, const struct io_hold *hold,
                       const struct transfer *transfer, size_t done, int flags) {
    const uint64_t *a = arguments_of(t);
    struct rest rest;
    flags |= transfer->flags | MSG_DONTWAIT;
    if (!done && transfer->form == FORM_MESSAGE)
        return sys(SYS_sendmsg, hold->fd, transfer->data, flags);
    if (!done && transfer->has_flags)
        return sys(SYS_sendto, hold->fd, a[1], a[2], flags, a[4], a[5]);
    if (!transfer_rest(transfer, done, 0, &rest) && done) return 0;
    return sys(SYS_sendmsg, hold->fd, &rest.message, flags);
}

long stream_send_later(struct thread *t, const struct io_hold *hold,
                       const struct transfer *transfer, size_t done) {
    if (PEEK(hold->d->is_local)) {
        long result = send_again(t, hold, transfer, done, MSG_NOSIGNAL);
        if (result > 0) t->call.until = NEVER;
        return stream_error_for_waiter(hold, result);
    }
    if (PEEK(hold->d->kind) >= KIND_STREAM) {
        unsigned events = descriptor_readiness(hold->fd, POLLOUT);
        if (done && events & POLLHUP) return -EPIPE;
        if (t->call.stage == STALLED && !(events & (POLLOUT | POLLHUP))) return -EAGAIN;
    }
    long result = send_again(t, hold, transfer, done, done ? MSG_NOSIGNAL : 0);
    t->call.stage = result == -EAGAIN ? STALLED : FLOWING;
    return result;
}

static int number_from(int fd, unsigned request) {
    int number = 0;
    sys(SYS_ioctl, fd, request, &number);
    return number;
}

/* For TCP, once there is progress. Returns IO_GOES_ON if a receive would find data, and so leave
 * any error alone; or else 0 or minus EAGAIN. */
static long look_ahead(const struct io_hold *hold) {
    unsigned events = descriptor_readiness(hold->fd, POLLIN | POLLPRI | POLLRDHUP);
    if (events & POLLPRI && number_from(hold->fd, SIOCATMARK)) return 0;
    if (events & (POLLHUP | POLLRDHUP)) return number_from(hold->fd, FIONREAD) ? IO_GOES_ON : 0;
    return events & POLLIN || (PEEK(hold->d->has_low_water) && number_from(hold->fd, FIONREAD))
               ? IO_GOES_ON
               : -EAGAIN;
}

/* A Unix socket's receive stops after descriptors, whether or not there is room for them. */
static bool brought_descriptors(const struct io_hold *hold, const struct msghdr *message) {
    if (!PEEK(hold->d->is_local)) return false;
    if (message->msg_flags & MSG_CTRUNC && !socket_option(hold->fd, SO_PASSCRED)) return true;
    struct cmsghdr each;
    for (size_t at = 0; at + sizeof each <= message->msg_controllen;
         at += CMSG_ALIGN(MAX(each.cmsg_len, sizeof each))) {
        if (!copy_in(&each, (uintptr_t)message->msg_control + at, sizeof each)) break;
        if (each.cmsg_level == SOL_SOCKET && each.cmsg_type == SCM_RIGHTS) return true;
    }
    return false;
}

/* Leaves in `told` what the kernel said besides the data. The kernel overwrites the size of the
 * program's control buffer, so `call.kept` has that. */
static long receive_message(struct thread *t, const struct io_hold *hold,
                            const struct transfer *transfer, size_t done, struct rest *told) {
    struct msghdr whole;
    int flags = transfer->flags | MSG_DONTWAIT;
    if (!copy_in(&whole, transfer->data, sizeof whole)) return -EFAULT;
    if (!done) {
        t->call.kept = (long)whole.msg_controllen;
        long result = sys(SYS_recvmsg, hold->fd, transfer->data, flags);
        if (result > 0) copy_in(&told->message, transfer->data, sizeof told->message);
        return result;
    }
    if (!transfer_rest(transfer, done, 0, told)) return 0;
    told->message.msg_control = whole.msg_control;
    told->message.msg_controllen = (size_t)t->call.kept;
    long result = sys(SYS_recvmsg, hold->fd, &told->message, flags);
    if (result <= 0) return result;
    whole.msg_flags |= told->message.msg_flags;
    whole.msg_controllen = told->message.msg_controllen ?: whole.msg_controllen;
    copy_out(transfer->data, &whole, sizeof whole);
    return result;
}

static long receive(struct thread *t, const struct io_hold *hold, const struct transfer *transfer,
                    size_t done, struct rest *told) {
    const uint64_t *a = arguments_of(t);
    int flags = transfer->flags | MSG_DONTWAIT;
    if (transfer->form == FORM_MESSAGE) return receive_message(t, hold, transfer, done, told);
    if (!done && transfer->has_flags && a[4])
        return sys(SYS_recvfrom, hold->fd, a[1], a[2], flags, a[4], a[5]);
    return transfer_rest(transfer, done, 0, told)
               ? sys(SYS_recvmsg, hold->fd, &told->message, flags)
               : 0;
}

/* What is peeked at stays, so `call.progress` is then only what the last look found. */
long stream_attempt_gather(struct thread *t, struct io_hold *hold) {
    struct transfer transfer = transfer_of(t);
    bool peeks = transfer.flags & MSG_PEEK, is_local = PEEK(hold->d->is_local);
    size_t done = peeks ? 0 : (size_t)t->call.progress, enough = transfer_size(&transfer);
    if (!(transfer.flags & MSG_WAITALL))
        enough = MIN(enough, (size_t)socket_option(hold->fd, SO_RCVLOWAT));
    long result = done && !is_local ? look_ahead(hold) : IO_GOES_ON;
    if (result != IO_GOES_ON) return result;
    bool has_ended = peeks && descriptor_readiness(hold->fd, POLLRDHUP) & (POLLHUP | POLLRDHUP);
    if (peeks && t->call.progress && transfer.form == FORM_MESSAGE)
        copy_out(transfer.data + offsetof(struct msghdr, msg_controllen), &t->call.kept,
                 sizeof t->call.kept);

    struct rest told = {0};
    result = receive(t, hold, &transfer, done, &told);
    io_note_input(hold->d, hold->seen, false);
    if (result <= 0) return result;
    t->call.progress = (long)done + result;
    if ((size_t)t->call.progress >= enough || brought_descriptors(hold, &told.message)) return 0;
    return !peeks ? IO_GOES_ON : is_local || has_ended ? 0 : -EAGAIN;
}
