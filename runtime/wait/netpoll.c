#include "runtime/wait/netpoll.h"
#include "runtime/base/pool.h"
#include "runtime/core/wake.h"

#include <sys/signalfd.h>
#include <sys/timerfd.h>

enum {
    FAILURES = EPOLLERR | EPOLLHUP,
    INPUT = EPOLLIN | EPOLLRDNORM | EPOLLRDBAND | EPOLLPRI | EPOLLRDHUP,
    OUTPUT = EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND,
    GENERATION_SHIFT = 48,
    /* A descriptor whose G is always busy would wake an idle M for nothing, at every event. */
    MOST_UNHEEDED = 8,
    MOST_STRAYED = 4, /* then a descriptor follows its G to the other cluster */
    MOST_BATCHES = 16,
};

/* barrow's own sources. Their events carry these numbers in place of a pointer. */
enum own_source { KICK, ALARM, SIGNALS, WALL_CLOCK, OWN_SOURCES };

/* A source keeps one for each G that has listened to it, until it is forgotten. */
struct poll_listener {
    struct poll_listener *next;
    struct g *g;
    _Atomic uint32_t *bell; /* NULL once it has rung */
};

static struct {
    struct hidden_fd signals, wall_clock; /* in the first cluster */
} netpoll PER_PROCESS;

static long control(unsigned cluster, int operation, int fd, uint32_t events, uint64_t data) {
    struct epoll_event event = {events | EPOLLET, {.u64 = data}};
    for (struct hidden_fd *instance = &clusters.all[cluster].epoll;;) {
        int epoll = instance->number;
        long result = sys(SYS_epoll_ctl, epoll, operation, fd, &event);
        if (result == 0 || epoll == instance->number) return result;
    }
}

static struct hidden_fd *own_source(unsigned cluster, enum own_source which) {
    if (which == KICK) return &clusters.all[cluster].kick;
    if (which == ALARM) return &clusters.all[cluster].alarm;
    return cluster ? NULL : which == SIGNALS ? &netpoll.signals : &netpoll.wall_clock;
}

static void own_source_moved(struct hidden_fd *own, int old_number) {
    for (unsigned cluster = 0; cluster < clusters.count; cluster++) {
        for (enum own_source which = 0; which < OWN_SOURCES; which++) {
            if (own_source(cluster, which) != own) continue;
            control(cluster, EPOLL_CTL_ADD, own->number, EPOLLIN, which);
            control(cluster, EPOLL_CTL_DEL, old_number, 0, 0);
        }
    }
}

static bool add_own(unsigned cluster, enum own_source which) {
    struct hidden_fd *own = own_source(cluster, which);
    own->moved = own_source_moved;
    return control(cluster, EPOLL_CTL_ADD, own->number, EPOLLIN, which) == 0;
}

static void watch_wall_clock(void) {
    struct itimerspec distant = {.it_value = timespec_of(NEVER)};
    sys(SYS_timerfd_settime, netpoll.wall_clock.number, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
        &distant);
}

bool netpoll_start(void) {
    uint64_t all = ~0UL;
    for (unsigned cluster = 0; cluster < clusters.count; cluster++)
        if (!add_own(cluster, KICK) || !add_own(cluster, ALARM)) return false;
    if (hidden_fd_adopt(&netpoll.signals, sys(SYS_signalfd4, -1, &all, sizeof all, SFD_CLOEXEC)) ||
        !add_own(0, SIGNALS))
        return false;
    long timer = sys(SYS_timerfd_create, CLOCK_REALTIME, TFD_CLOEXEC);
    if (!hidden_fd_adopt(&netpoll.wall_clock, timer) && add_own(0, WALL_CLOCK)) watch_wall_clock();
    return true;
}

void netpoll_watch_signals(bool watch) {
    control(0, watch ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, netpoll.signals.number, EPOLLIN, SIGNALS);
}

void netpoll_stop(void) {
    if (netpoll.signals.open) hidden_fd_close(&netpoll.signals);
    if (netpoll.wall_clock.open) hidden_fd_close(&netpoll.wall_clock);
}

static long arm(struct poll_source *source, uint32_t events) {
    if (UNLIKELY(source->suspensions)) {
        STORE(source->armed, events);
        return 0;
    }
    uint64_t data = (uintptr_t)source | (uint64_t)source->generation << GENERATION_SHIFT;
    long result = control(source->cluster, source->added ? EPOLL_CTL_MOD : EPOLL_CTL_ADD,
                          source->fd, events, data);
    /* The number may have been closed or reused where barrow could not see it. */
    if (result == -ENOENT || result == -EEXIST)
        result = control(source->cluster, source->added ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, source->fd,
                         events, data);
    source->added |= result == 0;
    if (result == 0) STORE(source->armed, events);
    return result;
}

static void take_out(struct poll_source *source) {
    if (source->added) control(source->cluster, EPOLL_CTL_DEL, source->fd, 0, 0);
    source->added = false;
}

/* Adding a descriptor reports what is ready, so a move loses no event. */
static APART void follow_waiter(struct poll_source *source) {
    struct p *p = m_self()->p;
    unsigned here = p ? (unsigned)(p->cluster - clusters.all) : source->cluster;
    source->strayed = here == source->cluster ? 0 : source->strayed + 1;
    if (source->added && source->strayed < MOST_STRAYED) return;
    take_out(source);
    source->cluster = (uint8_t)here;
    source->strayed = 0;
    if (source->armed && arm(source, source->armed) < 0) STORE(source->armed, 0);
}

long netpoll_join(struct poll_source *source, struct poll_waiter *waiter) {
    if (UNLIKELY(PEEK(source->barred))) return -EINVAL;
    if (clusters.count > 1 && !netpoll_has_waiters(source)) follow_waiter(source);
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
    if (first) g_wake_for_event(first->g);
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

bool netpoll_listen(const struct poll_waiter *waiter, _Atomic uint32_t *bell) {
    struct poll_source *source = waiter->source;
    struct poll_listener *listener = source->listeners;
    while (listener && listener->g != waiter->g) listener = listener->next;
    if (!listener) {
        if (!(listener = memory_take(sizeof *listener))) return false;
        *listener = (struct poll_listener){.next = source->listeners, .g = waiter->g};
        source->listeners = listener;
    }
    listener->bell = bell;
    return true;
}

/* Returns whether anybody was listening. */
static bool count_and_ring(struct poll_source *source) {
    bool heeded = false;
    RELEASE(source->count, PEEK(source->count) + 1); /* pairs with netpoll_count */
    for (struct poll_listener *each = source->listeners; UNLIKELY(each); each = each->next) {
        if (!each->bell) continue;
        ++*each->bell;
        each->bell = NULL;
        g_wake_behind(each->g);
        heeded = true;
    }
    return heeded;
}

void netpoll_stir(struct poll_source *source) {
    STORE(source->readable_since, 0);
    count_and_ring(source);
    for (enum role role = READER; role < ROLES; role++)
        FOR_EACH (waiter, &source->waiters[role], struct poll_waiter, link)
            g_wake_behind(waiter->g);
}

/* If epoll refuses it now, the waiters find that out when they join again. */
static void put_back(struct poll_source *source) {
    if (source->armed && arm(source, source->armed) < 0) netpoll_bar(source);
}

void netpoll_suspend(struct poll_source *source) {
    source->suspensions++;
    take_out(source);
}

void netpoll_resume(struct poll_source *source) {
    if (--source->suspensions == 0) put_back(source);
}

void netpoll_move(struct poll_source *source, int fd) {
    take_out(source);
    source->fd = fd;
    STORE(source->readable_since, 0);
    put_back(source);
}

bool netpoll_bar(struct poll_source *source) {
    bool was_in = source->added;
    if (PEEK(source->barred)) return false;
    take_out(source);
    STORE(source->armed, 0);
    STORE(source->barred, true);
    netpoll_stir(source);
    return was_in;
}

void netpoll_forget(struct poll_source *source, bool file_ends) {
    if (!file_ends) take_out(source);
    source->added = false;
    source->unheeded = 0;
    STORE(source->barred, false);
    STORE(source->armed, 0);
    STORE(source->sticky_events, 0);
    RELEASE(source->generation, PEEK(source->generation) + 1);
    netpoll_stir(source);
    for (struct poll_listener *listener; (listener = source->listeners);) {
        source->listeners = listener->next;
        memory_give(listener, sizeof *listener);
    }
}

static void harvest(struct cluster *cluster, struct netpoll_batch *batch, nanos now,
                    nanos timeout) {
    struct timespec length = timespec_of(timeout);
    int epoll = PEEK(cluster->epoll.number), most = (int)COUNT_OF(batch->events);
    long count = timeout == 0 || timeout == NEVER
                     ? sys(SYS_epoll_wait, epoll, batch->events, most, timeout ? -1 : 0)
                     : sys(SYS_epoll_pwait2, epoll, batch->events, most, &length);
    COUNT_EVENT(m_self(), POLLS);
    batch->count = (int)MAX(count, 0);
    batch->began = now;
}

void netpoll_harvest(struct cluster *cluster, struct netpoll_batch *batch, nanos timeout) {
    harvest(cluster, batch, clock_now(), timeout);
}

static void note_and_wake(struct poll_source *source, uint32_t events, nanos began) {
    STORE(source->sticky_events,
          PEEK(source->sticky_events) | (events & (FAILURES | EPOLLRDHUP | EPOLLPRI)));
    STORE(source->readable_since, events & EPOLLIN ? began : 0);
    bool heeded = count_and_ring(source);
    if (events & (FAILURES | INPUT)) heeded |= wake_first(source, READER);
    if (events & (FAILURES | OUTPUT)) heeded |= wake_first(source, WRITER);
    FOR_EACH (poller, &source->waiters[POLLER], struct poll_waiter, link) {
        if (!(events & (poller->events | FAILURES))) continue;
        g_wake_for_event(poller->g);
        heeded = true;
    }
    source->unheeded = heeded ? 0 : source->unheeded + 1;
    if (source->unheeded >= MOST_UNHEEDED && !netpoll_has_waiters(source)) {
        take_out(source);
        STORE(source->armed, 0);
    }
}

static void hear_alarm(struct cluster *cluster) {
    nanos now = clock_refresh();
    cluster_alarm_rang(cluster);
    cluster_run_timers(cluster, now);
    nanos next = cluster_earliest_timer(cluster);
    if (cluster->pollers && (!m_self()->p || next - TIMER_HORIZON < now))
        cluster_set_alarm(cluster, next);
}

static void deliver_own(struct cluster *cluster, enum own_source which) {
    if (which == KICK) {
        ms_summon_for_ps(); /* kicks merge, and an M that is not asleep may harvest one */
    } else if (which == ALARM) {
        hear_alarm(cluster);
    } else if (which == SIGNALS) {
        runtime.hooks.signals_pending();
    } else {
        watch_wall_clock();
        runtime.hooks.wall_clock_set();
    }
}

void netpoll_deliver(struct cluster *cluster, const struct netpoll_batch *batch) {
    for (int i = 0; i < batch->count; i++) {
        uint64_t data = batch->events[i].data.u64;
        if (data < OWN_SOURCES) {
            deliver_own(cluster, (enum own_source)data);
            continue;
        }
        struct poll_source *source = (void *)(data & ((1UL << GENERATION_SHIFT) - 1));
        lock(&source->lock);
        if (PEEK(source->generation) == data >> GENERATION_SHIFT)
            note_and_wake(source, batch->events[i].events, batch->began);
        unlock(&source->lock);
    }
}

/* It takes all that is ready, so that a descriptor's turn comes in the order of the run queue. */
APART bool netpoll_once(struct cluster *cluster, nanos now) {
    struct netpoll_batch batch;
    STORE(cluster->last_polled, now);
    if (PEEK(cluster->poll_is_due)) STORE(cluster->poll_is_due, false);
    for (int round = 0;; round++) {
        harvest(cluster, &batch, now, 0);
        netpoll_deliver(cluster, &batch);
        if (batch.count < (int)COUNT_OF(batch.events) || round == MOST_BATCHES)
            return round || batch.count;
    }
}

void netpoll_if_neglected(struct cluster *cluster, nanos now, nanos patience) {
    if (!PEEK(cluster->pollers) && now - PEEK(cluster->last_polled) >= patience)
        netpoll_once(cluster, now);
}
