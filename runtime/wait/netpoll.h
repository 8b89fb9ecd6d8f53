/* The netpoller: an edge-triggered epoll instance for each cluster of Ps, and the Gs that wait on
 * each descriptor.
 *
 * Each source counts its events. A G notes that count, tries its call, and if that would block,
 * joins the source's waiters. A count that has moved by then says that an edge came in between. */
#pragma once
#include "runtime/base/hidden_fd.h"
#include "runtime/core/park.h"

#include <sys/epoll.h>

/* Only the first reader or writer is woken, and it wakes the next when it leaves; so a thousand
 * threads in accept cost no more than one. Pollers consume nothing, and are all woken. */
enum role { READER, WRITER, POLLER, ROLES };

/* The lock guards every change. */
struct poll_source {
    void *pool_link;
    struct lock lock;
    _Atomic int fd;
    _Atomic uint32_t count;         /* of events, and of anything else that is worth a new try */
    _Atomic uint16_t generation;    /* changes when the structure stops meaning this open file */
    uint8_t unheeded;               /* events in a row that found nobody waiting */
    bool added;                     /* to the epoll instance */
    _Atomic bool barred;            /* from it */
    uint16_t suspensions;           /* see netpoll_suspend */
    uint8_t cluster;                /* whose instance that is */
    uint8_t strayed;                /* waits in a row by Gs of other clusters */
    _Atomic uint32_t armed;         /* events asked for */
    _Atomic uint32_t sticky_events; /* errors, hang-ups and urgent data ever seen */
    /* If not 0, the kernel has found it readable since this time. Any reader may clear it. */
    _Atomic nanos readable_since;
    struct list waiters[ROLES];
    struct poll_listener *listeners;
};

struct poll_waiter {
    struct link link;
    struct poll_source *source; /* NULL unless it has joined */
    struct g *g;
    uint32_t events;
    uint8_t role;
};

struct netpoll_batch {
    int count;
    nanos began; /* the kernel looked at each source after this */
    struct epoll_event events[128];
};

bool netpoll_start(void);
void netpoll_stop(void);

/* Whether it reports the process's signals, as it does at first. */
void netpoll_watch_signals(bool watch);

static inline uint32_t netpoll_count(const struct poll_source *source) {
    return ACQUIRE(source->count);
}

/* The rest, down to netpoll_forget, need the source's lock. */

/* Returns 0, or why epoll refuses the descriptor. */
long netpoll_join(struct poll_source *source, struct poll_waiter *waiter);
void netpoll_leave(struct poll_waiter *waiter);
bool netpoll_has_waiters(const struct poll_source *source);

/* For a waiter that is about to leave, while its G goes on with other work: when the count next
 * moves, so does `bell`, and the G is woken. Both may be stale by then. False without memory. */
bool netpoll_listen(const struct poll_waiter *waiter, _Atomic uint32_t *bell);

/* Has everybody try again, for a change of which the kernel gives no event. */
void netpoll_stir(struct poll_source *source);

/* In between, the kernel does not look at the open file. They nest. */
void netpoll_suspend(struct poll_source *source);
void netpoll_resume(struct poll_source *source);

/* Follows the open file to another number. */
void netpoll_move(struct poll_source *source, int fd);

/* Keeps it out until it is forgotten. False if it was not in. */
bool netpoll_bar(struct poll_source *source);

/* Before a close. If that will end the file, the kernel need not be told. */
void netpoll_forget(struct poll_source *source, bool file_ends);

void netpoll_harvest(struct cluster *cluster, struct netpoll_batch *batch, nanos timeout);
void netpoll_deliver(struct cluster *cluster, const struct netpoll_batch *batch);

/* Both of those, without waiting. False if there was nothing. */
bool netpoll_once(struct cluster *cluster, nanos now);

/* The same, if no M sleeps in the netpoller and none has asked for that long. */
void netpoll_if_neglected(struct cluster *cluster, nanos now, nanos patience);
