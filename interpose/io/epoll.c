/* The program's own epoll instances. One is waited for like any descriptor, by nesting it in the
 * netpoller's, except where that would show. */
#include "interpose/io/io.h"
#include "interpose/io/polling.h"
#include "runtime/base/text.h"

enum {
    MOST_RELAYED = 512,
    /* The kernel gives an EPOLLEXCLUSIVE event to the first instance in which a kernel thread
     * waits, and to those before it. So the first few waiters are enough to stop it, and the rest
     * can park: they are woken in vain only while all of those are busy, which epoll_ctl(2) allows.
     */
    MOST_EXCLUSIVE_WAITERS = 32,
};

static _Atomic unsigned exclusive_waiters PER_PROCESS;

/* The kernel writes events under the instance's mutex, which the netpoller may be waiting for. So a
 * buffer that might be slow to fault in is filled afterwards. */
static bool needs_relay(const struct thread *t, const struct descriptor *d) {
    const uint64_t *a = arguments_of(t);
    const struct barrow_g *g = &t->g.record;
    return PEEK(d->source.armed) && (unsigned)a[2] <= MOST_RELAYED && a[1] >= PAGE &&
           io_buffer_is_sound(a[1], (unsigned)a[2] * sizeof(struct epoll_event)) &&
           (a[1] < g->stack_low || a[1] >= g->stack_high);
}

static long ask(struct thread *t, const struct io_hold *hold) {
    const uint64_t *a = arguments_of(t);
    if (!needs_relay(t, hold->d)) return sys(SYS_epoll_wait, hold->fd, a[1], a[2], 0) ?: -EAGAIN;
    struct epoll_event events[MOST_RELAYED];
    long count = sys(SYS_epoll_wait, hold->fd, events, a[2], 0);
    if (count > 0 && !copy_out(a[1], events, (size_t)count * sizeof *events)) return -EFAULT;
    return count ?: -EAGAIN;
}

/* The netpoller must not look meanwhile: on another M a signalfd is not ready, and the kernel would
 * take it off the list of those that are. */
static COLD long ask_lending(struct thread *t, const struct io_hold *hold) {
    struct poll_source *source = &hold->d->source;
    lock(&source->lock);
    netpoll_suspend(source);
    unlock(&source->lock);
    uint64_t lent = signals_lend_to_files(t);
    long result = ask(t, hold);
    signals_reclaim(t, lent);
    lock(&source->lock);
    netpoll_resume(source);
    unlock(&source->lock);
    return result;
}

enum { MOST_SURVEYED = 256 };

struct survey {
    bool has_exclusive;
    unsigned count;
    int members[MOST_SURVEYED];
};

/* A member's line is "tfd: NUMBER events: HEX data: ...". */
static void survey_line(const char *line, void *argument) {
    struct survey *survey = argument;
    uint64_t fd, events;
    if (!text_skip(&line, "tfd:")) return;
    while (*line == ' ') line++;
    if (!text_take_number(&line, 10, &fd) || !text_skip(&line, " events:")) return;
    while (*line == ' ') line++;
    if (text_take_number(&line, 16, &events) && events & EPOLLEXCLUSIVE)
        survey->has_exclusive = true;
    if (survey->count < MOST_SURVEYED) survey->members[survey->count++] = (int)fd;
}

/* The netpoller must not look at a file, which may tell of a change only once, or ask a server that
 * is one of the Gs. */
static bool keeps_netpoller_out(const struct descriptor *member) {
    return member && (descriptor_tells_once(member) || PEEK(member->source.barred));
}

/* For an instance that was filled before barrow woke, or under another number. */
static COLD void survey_members(struct thread *t, const struct io_hold *hold) {
    char path[48];
    struct text text = TEXT_IN(path);
    struct survey survey = {0};
    text_add(&text, "/proc/self/task/%d/fdinfo/%d", m_self()->tid, hold->fd);
    text_read_lines(path, survey_line, &survey);
    if (survey.has_exclusive) STORE(hold->d->wakes_one, true);
    for (unsigned i = 0; i < survey.count; i++)
        if (keeps_netpoller_out(descriptor_of(t, survey.members[i])))
            descriptor_leave_to_kernel(hold->d);
    STORE(hold->d->has_unseen_members, false);
}

static bool may_wait_exclusively(struct thread *t) {
    if (!bound_has_room(surely_waits().lane) && PEEK(t->g.turn) != TURN_HELD) return false;
    if (++exclusive_waiters <= MOST_EXCLUSIVE_WAITERS) return true;
    exclusive_waiters--;
    return false;
}

static long attempt_epoll(struct thread *t, struct io_hold *hold) {
    struct descriptor *d = hold->d;
    uint64_t hidden = signals_hidden_from_files(t);
    long result = UNLIKELY(hidden) ? ask_lending(t, hold) : ask(t, hold);
    if (result != -EAGAIN) return result;
    if (!t->call.until) return IO_LATE;
    if (UNLIKELY(PEEK(d->has_unseen_members))) survey_members(t, hold);
    if (t->call.tries_only) return result;
    bool is_barred = PEEK(d->source.barred);
    if (LIKELY(!is_barred && !(PEEK(d->wakes_one) && may_wait_exclusively(t)))) return result;
    result = polling_wait_in_kernel(t, SYS_epoll_wait, hold->fd, hidden);
    if (!is_barred) exclusive_waiters--;
    return result ?: IO_GOES_ON;
}

long call_epoll_wait(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    if (call_begins(t)) {
        long error = number == SYS_epoll_pwait2 ? polling_limit_by_timespec(t, a[3]) : 0;
        if (error || (number != SYS_epoll_wait && (error = signal_mask_replace(t, a[4], a[5]))))
            return error;
    }
    for (;; io_end(t)) {
        if (!io_has_begun(t)) {
            struct descriptor *d = descriptor_of(t, (int)a[0]);
            if (!d) return -EBADF;
            if (PEEK(d->kind) == KIND_DEVICE) return polling_leave_to_kernel(t, 4);
            io_describe(io_begin(t, 1, attempt_epoll, IO_POLLS), d, (int)a[0], READER, EPOLLIN);
            if (number != SYS_epoll_pwait2)
                t->wait.io.limit = polling_limit_by_milliseconds(t, (int)a[3]);
        }
        long result = io_wait(t, IO_GOES_ON);
        if (UNLIKELY(result == IO_CANNOT_WAIT))
            descriptor_leave_to_kernel(t->wait.io.holds->d);
        else if (LIKELY(result != IO_CLOSED))
            return polling_result(result);
    }
}

/* The kernel limits how deeply instances nest, and by how many paths a file can wake them. The
 * netpoller must not use that up. */
long call_epoll_ctl(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    struct descriptor *d = (int)a[1] == EPOLL_CTL_ADD ? descriptor_of(t, (int)a[0]) : NULL;
    if (!d || PEEK(d->kind) != KIND_EVENT) return call_at_once(SYS_epoll_ctl, a);
    if (UNLIKELY(keeps_netpoller_out(descriptor_of(t, (int)a[2])))) {
        lock(&d->source.lock);
        netpoll_suspend(&d->source);
        unlock(&d->source.lock);
        long result = call_may_wait(t);
        if (result == 0) descriptor_leave_to_kernel(d);
        lock(&d->source.lock);
        netpoll_resume(&d->source);
        unlock(&d->source.lock);
        return result;
    }
    long result = call_at_once(SYS_epoll_ctl, a);
    if ((result == -EINVAL || result == -ELOOP) && descriptor_leave_to_kernel(d))
        result = call_at_once(SYS_epoll_ctl, a);
    uint32_t events;
    if (result == 0 && copy_in(&events, a[3], sizeof events) && events & EPOLLEXCLUSIVE)
        STORE(d->wakes_one, true);
    return result;
}
