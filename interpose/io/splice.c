/* sendfile, splice and tee, which have no flag to make them wholly non-blocking. The G waits for
 * each end and then makes the real call. Linux refuses a bad call before it waits, so any that is
 * not plainly sound goes to the kernel at once. */
#include "interpose/fd/wait.h"
#include "interpose/file/file.h"
#include "interpose/io/io.h"

#include <asm/ioctls.h>
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum stage { UNJUDGED, AWAITING_SOURCE, AWAITING_TARGET, COPYING };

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

/* poll calls a socket writable only when much of its buffer is free, but Linux waits only when what
 * is sent does not fit. */
static bool fits_in_socket(const struct thread *t, const struct end *source,
                           const struct end *target) {
    uint32_t memory[SK_MEMINFO_VARS] = {0}, in_pipe = 0;
    sys(SYS_getsockopt, target->fd, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory});
    if (is_pipe(source)) sys(SYS_ioctl, source->fd, FIONREAD, &in_pipe);
    uint64_t asked = arguments_of(t)[number_of(t) == SYS_splice ? 4 : 3],
             at_hand = is_file(source) ? left_in_file(source) : in_pipe,
             used = MAX(memory[SK_MEMINFO_WMEM_ALLOC], memory[SK_MEMINFO_WMEM_QUEUED]);
    return !at_hand || used + MIN(asked, at_hand) <= memory[SK_MEMINFO_SNDBUF];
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

static bool find(const struct thread *t, struct end *end) {
    end->fd = (int)arguments_of(t)[end->argument];
    return (end->d = descriptor_of(t, end->fd));
}

/* That end was closed while the G waited for it, and is kept open under another number. */
static long copy_with_orphan(struct thread *t, const struct end *end, long fd) {
    COPY_ARGUMENTS(a, t);
    a[end->argument] = (uint64_t)fd;
    return call_blocking(t, may_wait(t), number_of(t), a);
}

/* The real call may still wait for a peer that stops half way. */
static long copy_between(struct thread *t, struct end source, struct end target, judge *may_await) {
    for (;; t->call.stage++) {
        bool has_source = find(t, &source), has_target = find(t, &target);
        if (!t->call.cleanup && !(has_source && has_target)) return -EBADF;
        if (t->call.stage == UNJUDGED) {
            bool awaits = !t->verbatim && may_await(t, &source, &target) &&
                          is_sound(&source, READER) && is_sound(&target, WRITER);
            t->call.stage = awaits ? AWAITING_SOURCE : COPYING;
        }
        if (t->call.stage == COPYING) break;
        enum role role = t->call.stage == AWAITING_SOURCE ? READER : WRITER;
        const struct end *end = role == READER ? &source : &target;
        if (!t->call.cleanup && !is_pipe(end) &&
            (!descriptor_is_socket(end->d) || (role == WRITER && fits_in_socket(t, &source, end))))
            continue;
        long fd = io_await_ready(t, t->call.cleanup ? io_descriptor(t, end->fd) : end->d, role);
        if (fd < 0) return fd;
        if (fd != end->fd) return copy_with_orphan(t, end, fd);
        io_finish(t);
    }
    bool only_files_wait = is_file(&source) && (is_file(&target) || is_nonblocking(&target));
    return call_blocking(t,
                         only_files_wait ? file_admission(source.d, LANE_OPEN_FILE) : may_wait(t),
                         number_of(t), arguments_of(t));
}

long call_sendfile(struct thread *t) {
    struct end source = {.argument = 1, .offset = arguments_of(t)[2]}, target = {.argument = 0};
    return copy_between(t, source, target, sendfile_may_wait);
}

long call_splice(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct end source = {.argument = 0}, target = {.argument = 1};
    if (number_of(t) == SYS_splice) {
        source.offset = a[1];
        target = (struct end){.argument = 2, .offset = a[3]};
    }
    return copy_between(t, source, target, splice_may_wait);
}
