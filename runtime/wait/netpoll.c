#include "runtime/wait/netpoll.h"
#include "runtime/core/wake.h"

#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

enum {
    FAILURES = EPOLLERR | EPOLLHUP,
    INPUT = EPOLLIN | EPOLLRDNORM | EPOLLRDBAND | EPOLLPRI | EPOLLRDHUP,
    OUTPUT = EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND,
    GENERATION_SHIFT = 48,
    /* A descriptor whose G is always busy would wake an idle M for nothing, at every event. */
    MOST_UNHEEDED = 8,
};

/* barrow's own sources. Their events carry these numbers in place of a pointer. */
enum own_source { KICK, SIGNALS, WALL_CLOCK, OWN_SOURCES };

static struct {
    struct hidden_fd epoll, own[OWN_SOURCES];
    _Alignas(CACHE_LINE) _Atomic uint64_t stamp;
    _Atomic nanos last_asked;
} netpoll PER_PROCESS;

static long control(int operation, int fd, uint32_t events, uint64_t data) {
    struct epoll_event event = {events | EPOLLET, {.u64 = data}};
    for (;;) {
        int epoll = netpoll.epoll.number;
        long result = sys(SYS_epoll_ctl, epoll, operation, fd, &event);
        if (result == 0 || epoll == netpoll.epoll.number) return result;
    }
}

static void own_source_moved(struct hidden_fd *own, int old_number) {
    control(EPOLL_CTL_ADD, own->number, EPOLLIN, (uint64_t)(own - netpoll.own));
    control(EPOLL_CTL_DEL, old_number, 0, 0);
}

static bool add_own(enum own_source which, long fd) {
    struct hidden_fd *own = &netpoll.own[which];
    own->moved = own_source_moved;
    return hidden_fd_adopt(own, fd) == 0 &&
           control(EPOLL_CTL_ADD, own->number, EPOLLIN, which) == 0;
}

static void watch_wall_clock(void) {
    struct itimerspec distant = {.it_value = timespec_of(NEVER)};
    sys(SYS_timerfd_settime, netpoll.own[WALL_CLOCK].number,
        TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &distant);
}

bool netpoll_start(void) {
    uint64_t all = ~0UL;
    wakers.kick = &netpoll.own[KICK];
    bool started = hidden_fd_adopt(&netpoll.epoll, sys(SYS_epoll_create1, EPOLL_CLOEXEC)) == 0 &&
                   add_own(KICK, sys(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK)) &&
                   add_own(SIGNALS, sys(SYS_signalfd4, -1, &all, sizeof all, SFD_CLOEXEC));
    if (started && add_own(WALL_CLOCK, sys(SYS_timerfd_create, CLOCK_REALTIME, TFD_CLOEXEC)))
        watch_wall_clock();
    return started;
}

void netpoll_stop(void) {
    for (int which = 0; which < OWN_SOURCES; which++)
        if (netpoll.own[which].open) hidden_fd_close(&netpoll.own[which]);
    if (netpoll.epoll.open) hidden_fd_close(&netpoll.epoll);
}

uint64_t netpoll_stamp(void) { return netpoll.stamp; }

bool netpoll_has_news(const struct poll_waiter *waiter, uint64_t stamp) {
    struct poll_source *source = waiter->source;
    return ((waiter->events & OUTPUT) && source->stamps[WRITER] > stamp) ||
           (waiter->events != EPOLLOUT && source->stamps[READER] > stamp);
}

static long arm(struct poll_source *source, uint32_t events) {
    uint64_t data = (uintptr_t)source | (uint64_t)source->generation << GENERATION_SHIFT;
    long result = control(source->added ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, source->fd, events, data);
    /* The number may have been closed or reused where barrow could not see it. */
    if (result == -ENOENT || result == -EEXIST)
        result = control(source->added ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, source->fd, events, data);
    source->added |= result == 0;
    if (result == 0) STORE(source->armed, events);
    return result;
}

long netpoll_join(struct poll_source *source, struct poll_waiter *waiter) {
    if (UNLIKELY(source->barred)) return -EINVAL;
    uint32_t armed = PEEK(source->armed);
    uint32_t wanted = armed | FAILURES | (waiter->events & INPUT ? INPUT : 0) |
                      (waiter->events & OUTPUT ? OUTPUT : 0);
    long result = wanted == armed ? 0 : arm(source, wanted);
    if (result < 0) return result;
    waiter->source = source;
    list_append(&source->waiters[waiter->role], &waiter->link);
    return 0;
}

static bool wake_first(struct poll_source *source, enum role role) {
    struct poll_waiter *first = OWNER(source->waiters[role].first, struct poll_waiter, link);
    if (first) g_wake_behind(first->g);
    return first;
}

void netpoll_leave(struct poll_waiter *waiter) {
    struct poll_source *source = waiter->source;
    bool was_first = !waiter->link.previous;
    list_remove(&source->waiters[waiter->role], &waiter->link);
    waiter->source = NULL;
    if (was_first && waiter->role != POLLER) wake_first(source, waiter->role);
}

bool netpoll_has_waiters(const struct poll_source *source) {
    return source->waiters[READER].first || source->waiters[WRITER].first ||
           source->waiters[POLLER].first;
}

void netpoll_suspend(struct poll_source *source) {
    if (source->added) control(EPOLL_CTL_DEL, source->fd, 0, 0);
    source->added = false;
}

void netpoll_resume(struct poll_source *source, int fd) {
    netpoll_suspend(source);
    source->fd = fd;
    if (source->armed) arm(source, source->armed);
}

void netpoll_forget(struct poll_source *source, bool file_ends) {
    if (!file_ends) netpoll_suspend(source);
    source->added = source->barred = false;
    source->unheeded = 0;
    STORE(source->armed, 0);
    STORE(source->sticky_events, 0);
    source->generation++;
}

void netpoll_harvest(struct netpoll_batch *batch, nanos timeout) {
    struct timespec length = timespec_of(timeout);
    int epoll = PEEK(netpoll.epoll.number), most = (int)COUNT_OF(batch->events);
    long count = timeout == 0 || timeout == NEVER
                     ? sys(SYS_epoll_wait, epoll, batch->events, most, timeout ? -1 : 0)
                     : sys(SYS_epoll_pwait2, epoll, batch->events, most, &length);
    COUNT_EVENT(m_self(), POLLS);
    batch->count = (int)MAX(count, 0);
    if (count > 0) batch->stamp = ++netpoll.stamp;
}

static void stamp_and_wake(struct poll_source *source, uint32_t events, uint64_t stamp) {
    bool heeded = false;
    STORE(source->sticky_events,
          PEEK(source->sticky_events) | (events & (FAILURES | EPOLLRDHUP | EPOLLPRI)));
    for (enum role role = READER; role <= WRITER; role++) {
        if (!(events & (FAILURES | (role == READER ? INPUT : OUTPUT)))) continue;
        /* Pairs with netpoll_has_news, which a G that has joined calls without the lock. */
        if (stamp > PEEK(source->stamps[role])) RELEASE(source->stamps[role], stamp);
        heeded |= wake_first(source, role);
    }
    FOR_EACH (poller, &source->waiters[POLLER], struct poll_waiter, link) {
        if (!(events & (poller->events | FAILURES))) continue;
        g_wake_behind(poller->g);
        heeded = true;
    }
    source->unheeded = heeded ? 0 : source->unheeded + 1;
    if (source->unheeded >= MOST_UNHEEDED && !netpoll_has_waiters(source)) {
        netpoll_suspend(source);
        STORE(source->armed, 0);
    }
}

static void deliver_own(enum own_source which) {
    if (which == KICK) {
        ps_find_ms(); /* kicks merge, and an M that is not asleep may harvest one */
    } else if (which == SIGNALS) {
        runtime.hooks.signals_pending();
    } else {
        watch_wall_clock();
        runtime.hooks.wall_clock_set();
    }
}

void netpoll_deliver(const struct netpoll_batch *batch) {
    for (int i = 0; i < batch->count; i++) {
        uint64_t data = batch->events[i].data.u64;
        if (data < OWN_SOURCES) {
            deliver_own((enum own_source)data);
            continue;
        }
        struct poll_source *source = (void *)(data & ((1UL << GENERATION_SHIFT) - 1));
        lock(&source->lock);
        if (PEEK(source->generation) == data >> GENERATION_SHIFT)
            stamp_and_wake(source, batch->events[i].events, batch->stamp);
        unlock(&source->lock);
    }
}

APART void netpoll_once(nanos now) {
    struct netpoll_batch batch;
    STORE(netpoll.last_asked, now);
    netpoll_harvest(&batch, 0);
    netpoll_deliver(&batch);
}

void netpoll_if_neglected(nanos now, nanos patience) {
    if (!PEEK(sched.pollers) && now - PEEK(netpoll.last_asked) >= patience) netpoll_once(now);
}
