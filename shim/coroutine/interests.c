#include "shim/coroutine/interests.h"
#include "shim/coroutine/descriptors.h"
#include "shim/coroutine/moments.h"
#include "shim/coroutine/waiters.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define UNWATCHED_RETRY (10 * MILLISECOND)

enum { FIRST_FD_CAPACITY = 1024 };

struct interest {
    struct link link;      /* among those of one descriptor, oldest first */
    struct interest *next; /* of the same waiter */
    struct waiter *waiter;
    int fd;
    uint32_t events, generation;
};

struct watched_fd {
    struct list interests;
    uint32_t events;     /* all that its interests have wanted, since it last had none */
    uint32_t registered; /* one more than the generation that was given to epoll */

    /* Readiness may be enough for one waiter, as with accept, or for all. So one is woken at first,
     * and twice as many each time that the descriptor is still ready. */
    uint32_t wake_at_once;
};

void interests_init(struct interests *interests) {
    interests->poller = -1;
    interests->count = interests->fd_capacity = 0;
    interests->fds = NULL;
}

bool interests_lost_poller(const struct interests *interests) {
    return interests->poller >= 0 &&
           yield_fd_generation(interests->poller) != interests->poller_generation;
}

void interests_destroy(struct interests *interests) {
    if (interests->poller >= 0 && !interests_lost_poller(interests)) close(interests->poller);
    if (interests->fds) munmap(interests->fds, interests->fd_capacity * sizeof *interests->fds);
    cells_unmap(&interests->cells);
}

/* Programs count on getting the lowest free numbers. */
static int move_out_of_the_way(int fd) {
    enum { USUAL_LIMIT = 1024, ROOM = 64 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return fd;

    int lowest = (int)MIN(limit.rlim_cur, USUAL_LIMIT) - ROOM;
    int moved = lowest > fd ? fcntl(fd, F_DUPFD_CLOEXEC, lowest) : -1;
    if (moved < 0) return fd;
    close(fd);
    return moved;
}

static bool ensure_poller(struct interests *interests) {
    if (interests->poller >= 0) return true;
    int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0) return false;
    interests->poller = move_out_of_the_way(fd);
    interests->poller_generation = yield_fd_generation(interests->poller);
    return true;
}

static bool ensure_capacity(struct interests *interests, unsigned fd) {
    if (fd < interests->fd_capacity) return true;
    if (fd >= YIELD_FD_LIMIT) return false;

    unsigned capacity = FIRST_FD_CAPACITY;
    while (capacity <= fd) capacity *= 2;
    size_t each = sizeof *interests->fds;
    void *fds = interests->fds ? mremap(interests->fds, interests->fd_capacity * each,
                                        capacity * each, MREMAP_MAYMOVE)
                               : cells_map(capacity * each);
    if (!fds || fds == MAP_FAILED) return false;
    interests->fds = fds;
    interests->fd_capacity = capacity;
    return true;
}

/* Whether epoll has the descriptor is only a guess, since it can be closed unseen. */
static bool arm(struct interests *interests, int fd) {
    struct watched_fd *watched = &interests->fds[fd];
    struct epoll_event event = {watched->events | EPOLLONESHOT, {.fd = fd}};
    uint32_t registered = yield_fd_generation(fd) + 1;
    bool known = watched->registered == registered;
    watched->registered = registered;

    if (!epoll_ctl(interests->poller, known ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event))
        return true;
    return errno == (known ? ENOENT : EEXIST) &&
           !epoll_ctl(interests->poller, known ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, fd, &event);
}

static bool watch(struct interests *interests, struct waiter *waiter, int fd, uint32_t events) {
    if (!ensure_poller(interests) || !ensure_capacity(interests, fd)) return false;
    struct interest *interest = cells_take(&interests->cells, sizeof *interest);
    if (!interest) return false;

    *interest = (struct interest){
        .next = waiter->interests,
        .waiter = waiter,
        .fd = fd,
        .events = events | EPOLLERR | EPOLLHUP,
        .generation = yield_fd_generation(fd),
    };
    waiter->interests = interest;
    interests->count++;

    struct watched_fd *watched = &interests->fds[fd];
    watched->events = events | (watched->interests.first ? watched->events : 0);
    watched->wake_at_once = 1;
    list_append(&watched->interests, &interest->link);
    return arm(interests, fd);
}

void interests_add(struct waiters *waiters, struct waiter *waiter, int fd, uint32_t events) {
    if (!watch(&waiters->interests, waiter, fd, events))
        waiters_wake_by(waiters, waiter, moment_after(UNWATCHED_RETRY));
}

void interests_remove(struct interests *interests, struct waiter *waiter) {
    for (struct interest *interest; (interest = waiter->interests);) {
        waiter->interests = interest->next;
        list_remove(&interests->fds[interest->fd].interests, &interest->link);
        cells_give(&interests->cells, interest);
        interests->count--;
    }
}

bool interests_were_closed(const struct waiter *waiter) {
    for (const struct interest *interest = waiter->interests; interest; interest = interest->next)
        if (interest->generation != yield_fd_generation(interest->fd)) return true;
    return false;
}

static struct interest *interest_at(struct link *link) {
    return OWNER(link, struct interest, link);
}

/* Returns the events that are still wanted. */
static uint32_t wake_some(struct waiters *waiters, int fd, uint32_t events, uint32_t most) {
    uint32_t wanted = 0;
    struct interest *interest = interest_at(waiters->interests.fds[fd].interests.first), *next;
    for (; interest; interest = next) {
        /* Waking removes all of a waiter's interests, and it may have named this one twice. */
        next = interest_at(interest->link.next);
        if (most && (interest->events & events)) {
            while (next && next->waiter == interest->waiter) next = interest_at(next->link.next);
            waiters_wake(waiters, interest->waiter, WAKING_BY_DESCRIPTOR);
            most--;
        } else {
            wanted |= interest->events;
        }
    }
    return wanted;
}

void interests_wake_all(struct waiters *waiters, int fd) {
    if ((unsigned)fd < waiters->interests.fd_capacity) wake_some(waiters, fd, ~0U, ~0U);
}

static void deliver(struct waiters *waiters, int fd, uint32_t events) {
    struct interests *interests = &waiters->interests;
    if ((unsigned)fd >= interests->fd_capacity) return;

    struct watched_fd *watched = &interests->fds[fd];
    watched->events = wake_some(waiters, fd, events, watched->wake_at_once);
    if (!watched->events) return;
    watched->wake_at_once = MIN(watched->wake_at_once * 2, interests->count);
    if (!arm(interests, fd)) interests_wake_all(waiters, fd);
}

void interests_wake_ready(struct waiters *waiters) {
    struct interests *interests = &waiters->interests;
    for (int got = INTEREST_EVENTS_AT_ONCE; got == INTEREST_EVENTS_AT_ONCE;) {
        got = epoll_wait(interests->poller, interests->events, INTEREST_EVENTS_AT_ONCE, 0);
        for (int i = 0; i < got; i++)
            deliver(waiters, interests->events[i].data.fd, interests->events[i].events);

        /* Closed by a raw system call: make it look as if that had been seen. */
        if (got < 0 && errno != EINTR) interests->poller_generation--;
    }
}
