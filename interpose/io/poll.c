/* poll, select and epoll_wait. The kernel gives every answer, to a call with no timeout; the
 * netpoller only says when to ask again. */
#include "interpose/fd/wait.h"
#include "interpose/io/io.h"
#include "runtime/base/pool.h"

#include <poll.h>
#include <sys/select.h>

enum stage { BEGINNING, POLLING, IN_KERNEL };
enum { ASK_AGAIN = 1, SETS = 3, SET_WORDS = FD_SETSIZE / 64 };

static struct poll_waiter *waiters_of(struct thread *t) {
    return t->wait.io.count > 1 ? t->wait.io.many : &t->wait.io.one;
}

static void watching_end(struct thread *t) {
    if (!t->call.cleanup) return;
    struct poll_waiter *waiters = waiters_of(t);
    for (size_t i = 0; i < t->wait.io.count; i++)
        if (waiters[i].source) io_leave(&waiters[i]);
    if (t->wait.io.count > 1) memory_give(waiters, t->wait.io.count * sizeof *waiters);
    t->call.cleanup = NULL;
}

static bool watching_begin(struct thread *t, size_t count) {
    t->wait.io.count = count;
    if (count > 1 && !(t->wait.io.many = memory_take(count * sizeof(struct poll_waiter))))
        return false;
    for (size_t i = 0; i < count; i++) waiters_of(t)[i].source = NULL;
    t->call.cleanup = watching_end;
    return true;
}

/* Returns 0, ASK_AGAIN or IO_CANNOT_WAIT. What epoll cannot watch never changes. */
static long watch(struct thread *t, size_t index, int fd, unsigned events, uint64_t stamp) {
    if (fd < 0 || hidden_fd_is(fd)) return 0;
    struct descriptor *d = descriptor_of(t, fd);
    if (!d) return ASK_AGAIN;
    if (d != descriptor_known(t, fd) || descriptor_tells_once(d)) return IO_CANNOT_WAIT;
    struct poll_waiter *waiter = &waiters_of(t)[index];
    *waiter = (struct poll_waiter){.g = &t->g, .events = events, .role = POLLER};
    long result = io_join(d, waiter);
    if (result < 0) return result == -EPERM ? 0 : IO_CANNOT_WAIT;
    return netpoll_has_news(waiter, stamp) ? ASK_AGAIN : 0;
}

/* The G's mask is barrow's business, not the M's. */
static long real_call(struct thread *t, int mask_argument) {
    COPY_ARGUMENTS(a, t);
    a[mask_argument] = 0;
    t->call.stage = IN_KERNEL;
    long result = call_blocking(t, may_wait(t), number_of(t), a);
    return result == RESTART_IF_ASKED ? -EINTR : result;
}

/* Waits in the kernel once, for what the netpoller cannot watch. Returns 0 if the caller is to ask
 * again, which is when the G's signals can reach a signalfd. `hidden` is from before it asked. */
static long wait_in_kernel(struct thread *t, long number, int fd, uint64_t hidden) {
    if (!atomic_exchange(&t->call.polls_in_kernel, true) || signals_hidden_from_files(t) != hidden)
        return 0;
    COPY_ARGUMENTS(a, t);
    nanos left = call_time_left(t);
    struct timeval length = {left / SECOND, (left % SECOND + MICROSECOND - 1) / MICROSECOND};
    long milliseconds = left == NEVER ? -1 : MIN((left + MILLISECOND - 1) / MILLISECOND, INT32_MAX);
    if (number == SYS_epoll_wait) a[0] = (uint64_t)fd;
    if (number == SYS_select)
        a[4] = left == NEVER ? 0 : (uintptr_t)&length;
    else
        a[number == SYS_poll ? 2 : 3] = (uint64_t)milliseconds;
    struct admission admission = may_wait(t);
    if (!handoff_begin(&t->g, admission))
        return call_await_turn(t, admission.lane) == CALL_PARKED ? CALL_PARKED : -EINTR;
    long result = PEEK(t->g.attention) ? -EINTR : interruptible_call(number, a);
    handoff_end(&t->g);
    return result == -EINTR || result == RESTART_ALWAYS || result == RESTART_IF_ASKED ? 0 : result;
}

struct poller {
    long number; /* of the plainest call of its kind */
    long (*ask)(struct thread *t);
    long (*watch_all)(struct thread *t, uint64_t stamp);
};

static long poll_until_ready(struct thread *t, struct poller poller) {
    for (;;) {
        uint64_t stamp = netpoll_stamp(), hidden = signals_hidden_from_files(t);
        uint64_t lent = signals_lend_to_files(t);
        long result = poller.ask(t);
        if (UNLIKELY(lent)) signals_reclaim(t, lent);
        if (result == -EINTR) continue;
        if (result) return result;
        if (signal_interrupts(t)) return -EINTR;
        if (!call_time_left(t)) return 0;
        watching_end(t);
        result = t->call.polls_in_kernel ? IO_CANNOT_WAIT : poller.watch_all(t, stamp);
        if (result == ASK_AGAIN) continue;
        if (result == IO_CANNOT_WAIT) {
            watching_end(t);
            if (!(result = wait_in_kernel(t, poller.number, 0, hidden))) continue;
        }
        if (result) return result;
        struct poll_source *first = t->wait.io.count ? waiters_of(t)->source : NULL;
        return call_wait(t, t->wait.io.count ? BARROW_WAIT_POLL : BARROW_WAIT_SLEEP,
                         first ? (uint64_t)PEEK(first->fd) : 0, -EINTR, 0);
    }
}

static long limit_by_timespec(struct thread *t, uintptr_t address) {
    nanos length = NEVER;
    long error = address ? timespec_copy_in(address, &length) : 0;
    if (address && !error) call_limit_after(t, length);
    return error;
}

static void limit_by_milliseconds(struct thread *t, int length) {
    if (length >= 0) call_limit_after(t, length * MILLISECOND);
}

static void report_time_left(struct thread *t, uintptr_t address, nanos unit) {
    if (!address || !t->call.until) return;
    struct timespec left = timespec_of(call_time_left(t));
    left.tv_nsec /= unit;
    copy_out(address, &left, sizeof left);
}

static long ask_poll(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    return (unsigned)a[1] ? sys(SYS_poll, a[0], a[1], 0) : 0;
}

static long watch_polled(struct thread *t, uint64_t stamp) {
    const uint64_t *a = arguments_of(t);
    if (!watching_begin(t, (unsigned)a[1])) return IO_CANNOT_WAIT;
    long result = 0;
    for (size_t i = 0; i < t->wait.io.count && !result; i++) {
        struct pollfd asked;
        if (!copy_in(&asked, a[0] + i * sizeof asked, sizeof asked)) return -EFAULT;
        result = watch(t, i, asked.fd, (unsigned short)asked.events, stamp);
    }
    return result;
}

long call_poll(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    bool is_precise = number_of(t) == SYS_ppoll;
    if (call_begins(t)) {
        long error = is_precise ? limit_by_timespec(t, a[2]) : 0;
        if (error || (is_precise && (error = signal_mask_replace(t, a[3], a[4])))) return error;
        if (!is_precise) limit_by_milliseconds(t, (int)a[2]);
    }
    if (t->call.stage == IN_KERNEL || t->verbatim) return real_call(t, 3);
    long result = poll_until_ready(t, (struct poller){SYS_poll, ask_poll, watch_polled});
    if (is_precise && !call_is_unfinished(result)) report_time_left(t, a[2], 1);
    return result;
}

/* Returns the size of each set, or minus EFAULT. */
static long sets_copy_in(struct thread *t, uint64_t sets[SETS][SET_WORDS]) {
    const uint64_t *a = arguments_of(t);
    size_t size = ROUND_UP((unsigned)a[0], 64) / 8;
    for (int i = 0; i < SETS; i++) {
        memset(sets[i], 0, size);
        if (a[i + 1] && !copy_in(sets[i], a[i + 1], size)) return -EFAULT;
    }
    return (long)size;
}

static long sets_copy_out(struct thread *t, uint64_t sets[SETS][SET_WORDS], long result) {
    const uint64_t *a = arguments_of(t);
    for (int i = 0; i < SETS; i++)
        if (a[i + 1] && !copy_out(a[i + 1], sets[i], ROUND_UP((unsigned)a[0], 64) / 8))
            return -EFAULT;
    return result;
}

static long ask_select(struct thread *t) {
    uint64_t sets[SETS][SET_WORDS];
    long result = sets_copy_in(t, sets);
    if (result <= 0) return result;
    result = sys(SYS_select, arguments_of(t)[0], sets[0], sets[1], sets[2], &(struct timeval){0});
    return result > 0 ? sets_copy_out(t, sets, result) : result;
}

static unsigned events_selected(uint64_t sets[SETS][SET_WORDS], int fd) {
    static const unsigned events[SETS] = {POLLIN, POLLOUT, POLLPRI};
    unsigned all = 0;
    for (int i = 0; i < SETS; i++) all |= sets[i][fd / 64] >> fd % 64 & 1 ? events[i] : 0;
    return all;
}

static long watch_selected(struct thread *t, uint64_t stamp) {
    uint64_t sets[SETS][SET_WORDS];
    if (sets_copy_in(t, sets) < 0) return -EFAULT;
    int end = (int)arguments_of(t)[0];
    size_t count = 0;
    for (int fd = 0; fd < end; fd++) count += events_selected(sets, fd) != 0;
    if (!watching_begin(t, count)) return IO_CANNOT_WAIT;
    long result = 0;
    for (int fd = 0, index = 0; fd < end && !result; fd++)
        if (events_selected(sets, fd))
            result = watch(t, (size_t)index++, fd, events_selected(sets, fd), stamp);
    return result;
}

static long begin_select(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (number_of(t) == SYS_pselect6) {
        uint64_t mask[2] = {0};
        if (a[5] && !copy_in(mask, a[5], sizeof mask)) return -EFAULT;
        long error = limit_by_timespec(t, a[4]);
        return error ? error : signal_mask_replace(t, mask[0], mask[1]);
    }
    struct timeval given;
    if (!a[4]) return 0;
    if (!copy_in(&given, a[4], sizeof given)) return -EFAULT;
    struct timespec length = {nanos_add(given.tv_sec, given.tv_usec / 1000000),
                              given.tv_usec % 1000000 * MICROSECOND};
    if (length.tv_sec < 0 || length.tv_nsec < 0) return -EINVAL;
    call_limit_after(t, nanos_of(length));
    return 0;
}

/* Past FD_SETSIZE only the kernel knows how much of the sets it will read. */
long call_select(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long result = call_begins(t) ? begin_select(t) : 0;
    if (result) return result;
    if (t->call.stage == IN_KERNEL || t->verbatim || (unsigned)a[0] > FD_SETSIZE)
        return real_call(t, 5);
    result = poll_until_ready(t, (struct poller){SYS_select, ask_select, watch_selected});
    if (result == 0) result = sets_copy_out(t, (uint64_t[SETS][SET_WORDS]){0}, 0);
    if (!call_is_unfinished(result))
        report_time_left(t, a[4], number_of(t) == SYS_select ? MICROSECOND : 1);
    return result;
}

static long ask_epoll(struct thread *t, struct descriptor *d, int fd) {
    (void)d;
    long result = sys(SYS_epoll_wait, fd, arguments_of(t)[1], arguments_of(t)[2], 0);
    return result ? result : -EAGAIN;
}

/* The netpoller must not look meanwhile: on another M a signalfd is not ready, and the kernel would
 * take it off the list of those that are. */
static long ask_epoll_lending(struct thread *t, struct descriptor *d) {
    lock(&d->source.lock);
    netpoll_suspend(&d->source);
    uint64_t lent = signals_lend_to_files(t);
    long result = ask_epoll(t, d, d->source.fd);
    signals_reclaim(t, lent);
    netpoll_resume(&d->source, d->source.fd);
    unlock(&d->source.lock);
    return result;
}

static long epoll_in_kernel(struct thread *t, struct descriptor *d) {
    for (;;) {
        uint64_t hidden = signals_hidden_from_files(t);
        long result = hidden ? ask_epoll_lending(t, d) : -EAGAIN;
        if (result != -EAGAIN) return result;
        if (signal_interrupts(t)) return -EINTR;
        if (!call_time_left(t)) return 0;
        if ((result = wait_in_kernel(t, SYS_epoll_wait, PEEK(d->source.fd), hidden))) return result;
    }
}

long call_epoll_wait(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    if (call_begins(t)) {
        t->call.is_poll = true;
        long error = number == SYS_epoll_pwait2 ? limit_by_timespec(t, a[3]) : 0;
        if (error || (number != SYS_epoll_wait && (error = signal_mask_replace(t, a[4], a[5]))))
            return error;
        if (number != SYS_epoll_pwait2) limit_by_milliseconds(t, (int)a[3]);
    }
    struct descriptor *d = io_descriptor(t, (int)a[0]);
    if (!d) return -EBADF;
    if (t->call.stage == IN_KERNEL || PEEK(d->kind) == KIND_DEVICE) return real_call(t, 4);
    long result = UNLIKELY(signals_hidden_from_files(t)) ? ask_epoll_lending(t, d) : -EAGAIN;
    if (result == -EAGAIN)
        result = t->call.until ? io_retry(t, d, READER, ask_epoll) : ask_epoll(t, d, (int)a[0]);
    if (result == IO_CANNOT_WAIT) return epoll_in_kernel(t, d);
    return result == -EAGAIN ? 0 : result == RESTART_IF_ASKED ? -EINTR : result;
}

/* The kernel limits how deeply instances nest, and by how many paths a file can wake them. The
 * netpoller must not use that up. */
long call_epoll_ctl(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long result = call_at_once(SYS_epoll_ctl, a);
    if ((int)a[1] != EPOLL_CTL_ADD) return result;
    struct descriptor *added = result == 0 ? descriptor_of(t, (int)a[2]) : NULL;
    bool is_in_the_way =
        added ? descriptor_tells_once(added) : result == -EINVAL || result == -ELOOP;
    struct descriptor *d = is_in_the_way ? descriptor_of(t, (int)a[0]) : NULL;
    if (d && PEEK(d->kind) == KIND_EVENT && descriptor_leave_to_kernel(d) && result < 0)
        result = call_at_once(SYS_epoll_ctl, a);
    return result;
}
