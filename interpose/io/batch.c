/* recvmmsg and sendmmsg. `call.progress` counts the messages so far, and each of them has the
 * socket's timeout to itself. */
#include "interpose/io/io.h"
#include "interpose/io/transfer.h"

#include <limits.h>
#include <poll.h>

static uintptr_t message_at(const struct thread *t, long index) {
    return arguments_of(t)[1] + (size_t)index * sizeof(struct mmsghdr);
}

static struct transfer transfer_at(const struct thread *t, long index) {
    return (struct transfer){FORM_MESSAGE,         true, true, (int)arguments_of(t)[3],
                             message_at(t, index), 0};
}

/* `call.kept` is when the call's own timeout ends. Linux looks at that only after each message. */
static long attempt_receive(struct thread *t, struct io_hold *hold) {
    const uint64_t *a = arguments_of(t);
    long done = t->call.progress;
    /* An error stays for the next call. */
    if (done && descriptor_readiness(hold->fd, 0) & POLLERR) return 0;
    struct timespec left = timespec_of(a[4] ? t->call.kept - clock_now() : 0);
    uint64_t rest[6] = {(uint64_t)hold->fd, message_at(t, done), (unsigned)a[2] - (uint64_t)done,
                        a[3], a[4] ? (uintptr_t)&left : 0};
    long result = sys6(SYS_recvmmsg, hold->fd, (long)rest[1], (long)rest[2],
                       (long)a[3] | MSG_DONTWAIT, (long)rest[4], 0);
    io_note_input(hold->d, hold->seen, result == -EAGAIN);
    /* Only a blocking call is told that a datagram socket has been shut down. */
    if (result == -EAGAIN && PEEK(hold->d->source.sticky_events) & EPOLLRDHUP)
        result = io_call(t, hold, SYS_recvmmsg, rest);
    if (result <= 0) return result;
    t->call.progress += result;
    t->call.until = NEVER;
    if (a[4] && !copy_out(a[4], &left, sizeof left)) {
        t->call.progress = 0;
        return -EFAULT;
    }
    bool has_enough = t->call.progress == (unsigned)a[2] || a[3] & MSG_WAITFORONE;
    return has_enough || (a[4] && !nanos_of(left)) ? 0 : IO_GOES_ON;
}

long call_recvmmsg(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (io_has_begun(t)) return io_resume(t);
    struct descriptor *d = descriptor_of(t, (int)a[0]);
    if (!d) return -EBADF;
    if (a[3] & (MSG_DONTWAIT | MSG_ERRQUEUE) || !(unsigned)a[2] || descriptor_never_waits(d)) {
        io_note_input(d, 0, false);
        return call_at_once(SYS_recvmmsg, a);
    }
    bool gathers = PEEK(d->kind) >= KIND_STREAM && (a[3] & MSG_WAITALL || PEEK(d->has_low_water));
    if (!descriptor_is_socket(d) || a[3] & MSG_OOB || gathers) return io_leave_to_kernel(t, d);
    if (a[4] && !t->call.kept) {
        nanos length;
        long error = timespec_copy_in(a[4], &length);
        if (error) return error;
        t->call.kept = nanos_add(clock_now(), length);
    }
    return io_start(t, d, READER, attempt_receive, 0);
}

static uintptr_t length_at(const struct thread *t, long index) {
    return message_at(t, index) + offsetof(struct mmsghdr, msg_len);
}

/* A stream may take part of a message. It then counts as sent, and `call.kept` is how much of it
 * has been. */
static void note_part(struct thread *t, const struct io_hold *hold, unsigned sent) {
    struct transfer last = transfer_at(t, t->call.progress - 1);
    t->call.kept = PEEK(hold->d->kind) >= KIND_STREAM && sent < transfer_size(&last) ? sent : 0;
}

/* A call that has waited goes on with one message at a time. */
static long send_later(struct thread *t, const struct io_hold *hold) {
    long index = t->call.progress - (t->call.kept != 0);
    struct transfer transfer = transfer_at(t, index);
    long result = stream_send_later(t, hold, &transfer, (size_t)t->call.kept);
    if (result < 0 || (!result && t->call.kept)) return result ?: -EFAULT;
    unsigned sent = (unsigned)(t->call.kept + result);
    if (!copy_out(length_at(t, index), &sent, sizeof sent)) return -EFAULT;
    t->call.progress = index + 1;
    note_part(t, hold, sent);
    return 0;
}

static long send_at_once(struct thread *t, const struct io_hold *hold, long count) {
    long result = sys6(SYS_sendmmsg, hold->fd, (long)message_at(t, t->call.progress), count,
                       (long)arguments_of(t)[3] | MSG_DONTWAIT, 0, 0);
    unsigned sent = 0;
    if (result <= 0) return result;
    t->call.progress += result;
    if (PEEK(hold->d->kind) >= KIND_STREAM)
        copy_in(&sent, length_at(t, t->call.progress - 1), sizeof sent);
    note_part(t, hold, sent);
    return 0;
}

/* poll knows nothing of the receiver that one datagram is for. */
static bool next_is_addressed(const struct thread *t, const struct io_hold *hold) {
    uintptr_t name = 0;
    copy_in(&name, message_at(t, t->call.progress), sizeof name);
    return name && PEEK(hold->d->kind) == KIND_DATAGRAM;
}

static long attempt_send(struct thread *t, struct io_hold *hold) {
    long count = MIN((unsigned)arguments_of(t)[2], IOV_MAX);
    long result = t->call.waited || t->call.kept ? send_later(t, hold)
                                                 : send_at_once(t, hold, count - t->call.progress);
    if (result == -EAGAIN && next_is_addressed(t, hold)) return IO_CANNOT_WAIT;
    if (result < 0) return result;
    if (!t->call.kept) t->call.until = NEVER;
    return t->call.kept || t->call.progress < count ? IO_GOES_ON : 0;
}

long call_sendmmsg(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (io_has_begun(t)) return io_resume(t);
    struct descriptor *d = descriptor_of(t, (int)a[0]);
    if (!d) return -EBADF;
    if (PEEK(d->is_local) || !descriptor_is_socket(d)) descriptors_shared();
    if (a[3] & MSG_DONTWAIT || !(unsigned)a[2] || descriptor_never_waits(d))
        return call_at_once(SYS_sendmmsg, a);
    if (!descriptor_is_socket(d) || a[3] & (MSG_FASTOPEN | MSG_ZEROCOPY | MSG_OOB))
        return io_leave_to_kernel(t, d);
    return io_start(t, d, WRITER, attempt_send, stream_send_options(d));
}
