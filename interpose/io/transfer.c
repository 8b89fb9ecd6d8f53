/* read, write, recv, send and their kin. Each is tried with a flag that makes that one call
 * non-blocking. What a blocking call would do in one go may then take several attempts, and
 * `call.progress` counts the bytes so far. */
#include "interpose/io/transfer.h"

#include "interpose/file/file.h"
#include "interpose/io/io.h"
#include "interpose/io/streak.h"

enum {
    NEVER_WAITS = MSG_DONTWAIT | MSG_ERRQUEUE,
    /* Holding a descriptor costs nothing beside copying this much. */
    LARGE_WRITE = 16 << 10,
};

/* The G's call as it was made, but for waiting. */
static INLINE long try_whole(struct thread *t, const struct io_hold *hold,
                             const struct transfer *transfer) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    int fd = hold->fd, flags = transfer->flags | MSG_DONTWAIT;
    bool is_plain = transfer->form == FORM_BUFFER;
    if (transfer->has_flags)
        return is_plain ? sys6(number, fd, (long)a[1], (long)a[2], flags, (long)a[4], (long)a[5])
                        : sys6(number, fd, (long)a[1], flags, 0, 0, 0);
    if (is_plain && PEEK(hold->d->kind) >= KIND_STREAM)
        return sys(transfer->writes ? SYS_sendto : SYS_recvfrom, fd, a[1], a[2], flags);
    struct iovec one = {(void *)a[1], a[2]};
    return sys(transfer->writes ? SYS_pwritev2 : SYS_preadv2, fd, is_plain ? (uintptr_t)&one : a[1],
               is_plain ? 1 : a[2], -1, 0, RWF_NOWAIT);
}

/* Whether the call takes all the input that it has room for, and says EAGAIN only for want of any.
 */
static INLINE bool is_plain_read(const struct transfer *transfer) {
    return transfer->form == FORM_BUFFER && transfer->length && !(transfer->flags & ~MSG_DONTWAIT);
}

static INLINE void note_write(struct thread *t, const struct descriptor *d) {
    t->last_write.d = d;
    t->last_write.left_at = t->g.left_at;
}

/* A G whose peer always answers before it asks would never wait, and would starve the others. */
static INLINE void note_answer(struct thread *t, const struct descriptor *d) {
    if (t->last_write.d != d) return;
    t->last_write.d = NULL;
    if (t->last_write.left_at == t->g.left_at) t->call.ends_turn = !g_may_take_another_turn(&t->g);
}

static INLINE void note_read(struct thread *t, struct descriptor *d, uint32_t seen,
                             const struct transfer *transfer, long result) {
    if (result > 0) note_answer(t, d);
    enum descriptor_kind kind = PEEK(d->kind);
    bool is_short = result > 0 && (size_t)result < transfer->length && kind == KIND_TCP &&
                    is_plain_read(transfer);
    bool is_empty = result == -EAGAIN && !(transfer->flags & (MSG_OOB | MSG_ERRQUEUE)) &&
                    (kind == KIND_PIPE || kind >= KIND_DATAGRAM);
    io_note_input(d, seen, is_short || is_empty);
}

static INLINE long read_at_once(struct thread *t, struct descriptor *d,
                                const struct transfer *transfer) {
    uint32_t seen = netpoll_count(&d->source);
    long result = call_at_once(number_of(t), arguments_of(t));
    note_read(t, d, seen, transfer, result);
    return result;
}

static inline long attempt_read(struct thread *t, struct io_hold *hold) {
    struct transfer transfer = transfer_of(t);
    struct descriptor *d = hold->d;
    long result = try_whole(t, hold, &transfer);
    note_read(t, d, hold->seen, &transfer, result);
    /* Only a blocking read is told that a datagram socket has been shut down. */
    bool has_ended = result == -EAGAIN && PEEK(d->source.sticky_events) & EPOLLRDHUP &&
                     PEEK(d->kind) == KIND_DATAGRAM;
    return UNLIKELY(has_ended) ? io_call_as_made(t, hold) : result;
}

static APART long write_later(struct thread *t, const struct io_hold *hold) {
    struct transfer transfer = transfer_of(t);
    size_t done = (size_t)t->call.progress;
    struct rest rest;
    if (descriptor_is_socket(hold->d)) return stream_send_later(t, hold, &transfer, done);
    if (!done) return try_whole(t, hold, &transfer);
    if (!transfer_rest(&transfer, done, 0, &rest)) return 0;
    return sys(SYS_pwritev2, hold->fd, rest.message.msg_iov, rest.message.msg_iovlen, -1, 0,
               RWF_NOWAIT);
}

static inline long attempt_write(struct thread *t, struct io_hold *hold) {
    struct transfer transfer = transfer_of(t);
    bool is_new = !t->call.waited && !t->call.progress;
    long result = LIKELY(is_new) ? try_whole(t, hold, &transfer) : write_later(t, hold);
    if (result <= 0 || PEEK(hold->d->kind) == KIND_DATAGRAM) return result;
    t->call.progress += result;
    return t->call.progress < t->call.kept ? IO_GOES_ON : 0;
}

/* poll knows nothing of the receiver that this one datagram is for. */
static long attempt_addressed_write(struct thread *t, struct io_hold *hold) {
    long result = attempt_write(t, hold);
    return result == -EAGAIN ? IO_CANNOT_WAIT : result;
}

static INLINE long start_read(struct thread *t, struct descriptor *d,
                              const struct transfer *transfer) {
    if (UNLIKELY(transfer->flags & MSG_WAITALL || PEEK(d->has_low_water)) &&
        PEEK(d->kind) >= KIND_STREAM && transfer_size(transfer) > 1)
        return io_start(t, d, transfer->flags & MSG_PEEK ? POLLER : READER, stream_attempt_gather,
                        0);
    /* Its first try may be left out only if that could say nothing but EAGAIN. RWF_NOWAIT may be
     * refused. */
    bool is_sound = is_plain_read(transfer) &&
                    io_buffer_is_sound(transfer->data, transfer->length) &&
                    (transfer->has_flags || PEEK(d->kind) >= KIND_STREAM);
    return io_start(t, d, READER, attempt_read, is_sound ? IO_WANTS_ONLY_INPUT : 0);
}

/* `call.kept` is the size. */
static INLINE long start_write(struct thread *t, struct descriptor *d,
                               const struct transfer *transfer) {
    if (PEEK(d->kind) != KIND_DATAGRAM)
        t->call.kept = (long)(transfer->form == FORM_BUFFER ? MIN(transfer->length, MOST_AT_ONCE)
                                                            : transfer_size(transfer));
    return io_start(t, d, WRITER, attempt_write,
                    stream_send_options(d) | (t->call.kept > LARGE_WRITE ? IO_HOLDS_FIRST : 0));
}

/* The substitute for read or write has failed in a way that says nothing of the program's call. */
static COLD long start_again(struct thread *t, struct descriptor *d, enum role role, long error) {
    io_end(t);
    if (error == -ENOTSOCK) {
        descriptor_misjudged(d);
        return RESTART_ALWAYS;
    }
    if (descriptor_is_socket(d)) return io_leave_to_kernel(t, d);
    STORE(d->refuses_nowait, true);
    return untriable_start(t, d, role);
}

static INLINE long read_or_write(struct thread *t, struct descriptor *d, enum role role) {
    struct transfer transfer = transfer_of(t);
    if (role == WRITER) note_write(t, d);
    if (descriptor_never_waits(d))
        return role == READER ? read_at_once(t, d, &transfer)
                              : call_at_once(number_of(t), arguments_of(t));
    if (UNLIKELY(PEEK(d->refuses_nowait))) return untriable_start(t, d, role);
    long result = role == READER ? start_read(t, d, &transfer) : start_write(t, d, &transfer);
    if (UNLIKELY(result == -EOPNOTSUPP || result == -ENOSYS || result == -ENOTSOCK))
        return start_again(t, d, role, result);
    return result;
}

/* A signalfd is among these. */
static APART long read_event(struct thread *t, struct descriptor *d) {
    uint64_t lent = signals_lend_to_files(t);
    long result = io_has_begun(t) ? io_resume(t) : read_or_write(t, d, READER);
    if (UNLIKELY(lent)) signals_reclaim(t, lent);
    return result;
}

static INLINE long choose_by_kind(struct thread *t, enum role role) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    if (UNLIKELY(io_has_begun(t))) {
        struct descriptor *d = t->wait.io.holds->d;
        return PEEK(d->kind) == KIND_EVENT && role == READER ? read_event(t, d) : io_resume(t);
    }
    struct descriptor *d = descriptor_of(t, (int)a[0]);
    if (!d) return -EBADF;
    enum descriptor_kind kind = PEEK(d->kind);
    if (kind == KIND_FILE) return t->call.tries_only ? IO_CANNOT_WAIT : file_transfer(t, d, role);
    bool has_options =
        (number == SYS_preadv2 || number == SYS_pwritev2) && ((long)a[3] != -1 || (int)a[5]);
    if (UNLIKELY(has_options || !a[2])) return io_leave_to_kernel(t, d);
    switch (kind) {
    /* No thread should rely on a device's poll, but a coroutine has nothing better. */
    case KIND_DEVICE:
        return t->call.tries_only && d == descriptor_known(t, (int)a[0])
                   ? untriable_start(t, d, role)
                   : io_leave_to_kernel(t, d);
    case KIND_TERMINAL: return untriable_start(t, d, role);
    case KIND_EVENT:
        if (role == READER) return read_event(t, d);
        return descriptor_never_waits(d) ? call_at_once(number, a) : io_leave_to_kernel(t, d);
    default:
        if (kind != KIND_PIPE || !streak_goes_on(t, d)) return read_or_write(t, d, role);
        io_note_input(d, 0, false);
        return streak_call(t, d);
    }
}

long call_read(struct thread *t) { return choose_by_kind(t, READER); }
long call_write(struct thread *t) { return choose_by_kind(t, WRITER); }

long call_receive(struct thread *t) {
    if (UNLIKELY(io_has_begun(t))) return io_resume(t);
    struct descriptor *d = descriptor_of(t, (int)arguments_of(t)[0]);
    if (!d) return -EBADF;
    struct transfer transfer = transfer_of(t);
    if (transfer.flags & NEVER_WAITS || descriptor_never_waits(d))
        return read_at_once(t, d, &transfer);
    if (!descriptor_is_socket(d) || transfer.flags & MSG_OOB) return io_leave_to_kernel(t, d);
    return start_read(t, d, &transfer);
}

static struct msghdr message_of(const struct thread *t, const struct transfer *transfer) {
    struct msghdr message = {0};
    if (transfer->form == FORM_MESSAGE)
        copy_in(&message, transfer->data, sizeof message);
    else
        message.msg_name = (void *)arguments_of(t)[4];
    return message;
}

long call_send(struct thread *t) {
    if (UNLIKELY(io_has_begun(t))) return io_resume(t);
    struct descriptor *d = descriptor_of(t, (int)arguments_of(t)[0]);
    if (!d) return -EBADF;
    struct transfer transfer = transfer_of(t);
    bool is_socket = descriptor_is_socket(d);
    note_write(t, d);
    if ((PEEK(d->is_local) || !is_socket) && message_of(t, &transfer).msg_controllen)
        descriptors_shared();
    if (transfer.flags & MSG_DONTWAIT || descriptor_never_waits(d))
        return call_at_once(number_of(t), arguments_of(t));
    if (!is_socket || transfer.flags & (MSG_FASTOPEN | MSG_ZEROCOPY | MSG_OOB))
        return io_leave_to_kernel(t, d);
    if (UNLIKELY(PEEK(d->kind) == KIND_DATAGRAM) && message_of(t, &transfer).msg_name)
        return io_start(t, d, WRITER, attempt_addressed_write, 0);
    return start_write(t, d, &transfer);
}
