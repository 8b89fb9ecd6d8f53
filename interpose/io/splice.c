/* sendfile, splice and tee, which have no flag to make them wholly non-blocking. The G waits for
 * each end and then makes the real call, or several for a file that goes to a socket. Linux refuses
 * a bad call before it waits, so any that is not plainly sound goes to the kernel at once. */
#include "interpose/file/file.h"
#include "interpose/io/io.h"
#include "interpose/io/transfer.h"

#include <asm/ioctls.h>
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

struct end {
    int argument; /* which of the call's names the descriptor */
    uintptr_t offset;
    int fd;
    struct descriptor *d;
};

typedef bool judge(const struct thread *t, const struct end *source, const struct end *target);

static bool is_pipe(const struct end *end) { return PEEK(end->d->kind) == KIND_PIPE; }
static bool is_file(const struct end *end) { return PEEK(end->d->kind) == KIND_FILE; }
static bool is_nonblocking(const struct end *end) {
    return descriptor_is_nonblocking(end->d, end->fd);
}

static bool is_sound(const struct end *end, enum role role) {
    long flags = sys(SYS_fcntl, end->fd, F_GETFL), offset;
    if (flags & O_PATH || (flags & O_ACCMODE) == (role == READER ? O_WRONLY : O_RDONLY))
        return false;
    if (role == WRITER && (is_pipe(end) ? descriptor_readiness(end->fd, 0) : flags & O_APPEND))
        return false;
    if (descriptor_is_socket(end->d) && socket_option(end->fd, SO_ACCEPTCONN)) return false;
    if (role == READER && PEEK(end->d->has_low_water))
        return false; /* poll heeds it, and this not */
    return !end->offset ||
           (is_file(end) && copy_in(&offset, end->offset, sizeof offset) && offset >= 0);
}

/* AT_STATX_DONT_SYNC keeps a network or FUSE filesystem from asking its server. */
static struct statx facts_of(const struct end *end) {
    struct statx facts = {0};
    sys(SYS_statx, end->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_SIZE, &facts);
    return facts;
}

static uint64_t left_in_file(const struct end *file) {
    long position = 0;
    if (file->offset)
        copy_in(&position, file->offset, sizeof position);
    else
        position = sys(SYS_lseek, file->fd, 0, SEEK_CUR);
    uint64_t size = facts_of(file).stx_size;
    return size - MIN((uint64_t)position, size);
}

static size_t room_in_socket(int fd) {
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    sys(SYS_getsockopt, fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory});
    uint32_t used = MAX(memory[SK_MEMINFO_WMEM_ALLOC], memory[SK_MEMINFO_WMEM_QUEUED]);
    return memory[SK_MEMINFO_SNDBUF] - MIN(used, memory[SK_MEMINFO_SNDBUF]);
}

/* poll calls a socket writable only when much of its buffer is free, but Linux waits only when what
 * is sent does not fit. */
static bool fits_in_socket(const struct thread *t, const struct end *source,
                           const struct end *target) {
    uint32_t in_pipe = 0;
    if (!descriptor_is_socket(target->d) || t->call.tries_only) return false;
    if (is_pipe(source)) sys(SYS_ioctl, source->fd, FIONREAD, &in_pipe);
    uint64_t asked = arguments_of(t)[number_of(t) == SYS_splice ? 4 : 3],
             at_hand = is_file(source) ? left_in_file(source) : in_pipe;
    return MIN(asked, at_hand) <= room_in_socket(target->fd);
}

static bool sendfile_may_wait(const struct thread *t, const struct end *source,
                              const struct end *target) {
    if (!arguments_of(t)[3] || is_file(target) || is_nonblocking(target)) return false;
    return is_file(source) ? left_in_file(source) > 0
                           : descriptor_is_socket(source->d) && is_pipe(target);
}

/* O_NONBLOCK on either end can make the whole call non-blocking. */
static bool splice_may_wait(const struct thread *t, const struct end *source,
                            const struct end *target) {
    const uint64_t *a = arguments_of(t);
    bool is_tee = number_of(t) == SYS_tee;
    unsigned flags = (unsigned)a[is_tee ? 3 : 5];
    if (!a[is_tee ? 2 : 4] || flags & ~(SPLICE_F_MOVE | SPLICE_F_MORE | SPLICE_F_GIFT) ||
        is_nonblocking(source) || is_nonblocking(target))
        return false;
    if (is_pipe(source) && is_pipe(target))
        return facts_of(source).stx_ino != facts_of(target).stx_ino;
    return !is_tee && (is_pipe(source) || is_pipe(target));
}

static bool can_be_awaited(const struct end *end) {
    return is_pipe(end) || descriptor_is_socket(end->d);
}

/* They have their places among the arguments, but no descriptors yet. */
static void ends_of(const struct thread *t, struct end *source, struct end *target) {
    const uint64_t *a = arguments_of(t);
    *source = (struct end){.argument = 0};
    *target = (struct end){.argument = 1};
    if (number_of(t) == SYS_sendfile) {
        *source = (struct end){.argument = 1, .offset = a[2]};
        target->argument = 0;
    } else if (number_of(t) == SYS_splice) {
        source->offset = a[1];
        *target = (struct end){.argument = 2, .offset = a[3]};
    }
    source->fd = (int)a[source->argument];
    target->fd = (int)a[target->argument];
}

/* `call.stage` says whether a sendfile has had to wait for room since its last piece. */
enum { FLOWING, STALLED };

/* A file goes to a socket in pieces that surely fit, so that a slow peer holds no M. As on Linux,
 * it goes on while there is any room, but is woken only when there is much. */
static long send_piece(struct thread *t, const struct io_hold *hold, uint64_t a[6]) {
    size_t left = MIN(a[3], MOST_AT_ONCE) - (size_t)t->call.progress;
    size_t room = room_in_socket(hold->fd) / 2;
    bool flows = t->call.stage == FLOWING && room >= PAGE;
    t->call.stage = flows || io_is_ready(t, hold) ? FLOWING : STALLED;
    if (t->call.stage == STALLED) return -EAGAIN;
    a[3] = MIN(left, MAX(room, PAGE));
    long result = io_call(t, hold, SYS_sendfile, a);
    if (result <= 0) return result;
    t->call.progress += result;
    t->call.until = NEVER;
    return (size_t)result < left ? IO_GOES_ON : 0;
}

/* The first hold is of the end that it waits for. A real splice may still wait, for a peer that
 * stops half way. */
static long attempt_copy(struct thread *t, struct io_hold *holds) {
    bool awaits_source = holds->waiter.role == READER;
    const struct io_hold *from = &holds[!awaits_source], *to = &holds[awaits_source];
    struct end source, target;
    COPY_ARGUMENTS(a, t);
    ends_of(t, &source, &target);
    source.d = from->d;
    target.d = to->d;
    a[source.argument] = (uint64_t)(source.fd = from->fd);
    a[target.argument] = (uint64_t)(target.fd = to->fd);

    if (awaits_source) {
        if (!io_is_ready(t, from)) return -EAGAIN;
        if (can_be_awaited(&target) && !fits_in_socket(t, &source, &target))
            return io_turn_to_second(t, stream_send_options(target.d));
    } else {
        if ((t->call.waited || t->call.progress) && PEEK(to->d->kind) == KIND_STREAM &&
            PEEK(to->d->is_local) &&
            sys(SYS_sendto, to->fd, "", 0, MSG_DONTWAIT | MSG_NOSIGNAL) == -EPIPE)
            return stream_error_for_waiter(to, -EPIPE);
        if (is_file(&source) && descriptor_is_socket(to->d)) return send_piece(t, to, a);
        if (!io_is_ready(t, to)) return -EAGAIN;
    }
    return io_call(t, holds, number_of(t), a);
}

static long await_ends(struct thread *t, const struct end *source, const struct end *target) {
    bool awaits_source = can_be_awaited(source);
    struct io_hold *holds = io_begin(
        t, 2, attempt_copy, IO_IN_TURN | (awaits_source ? 0 : stream_send_options(target->d)));
    io_describe(&holds[!awaits_source], source->d, source->fd, READER, EPOLLIN);
    io_describe(&holds[awaits_source], target->d, target->fd, WRITER, EPOLLOUT);
    return io_resume(t);
}

static long copy_between(struct thread *t, judge *may_await) {
    if (io_has_begun(t)) return io_resume(t);
    struct end source, target;
    ends_of(t, &source, &target);
    if (!(source.d = descriptor_of(t, source.fd)) || !(target.d = descriptor_of(t, target.fd)))
        return -EBADF;
    bool awaits = !t->verbatim && may_await(t, &source, &target) &&
                  (can_be_awaited(&source) ||
                   (can_be_awaited(&target) && !fits_in_socket(t, &source, &target))) &&
                  is_sound(&source, READER) && is_sound(&target, WRITER);
    if (awaits) return await_ends(t, &source, &target);
    if (t->call.tries_only) return IO_CANNOT_WAIT;
    bool only_files_wait = is_file(&source) && (is_file(&target) || is_nonblocking(&target));
    return call_blocking(t,
                         only_files_wait ? file_admission(source.d, LANE_OPEN_FILE) : may_wait(t),
                         number_of(t), arguments_of(t));
}

long call_sendfile(struct thread *t) { return copy_between(t, sendfile_may_wait); }
long call_splice(struct thread *t) { return copy_between(t, splice_may_wait); }
