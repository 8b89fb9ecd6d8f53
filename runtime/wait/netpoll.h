/* The netpoller: one edge-triggered epoll instance, and the Gs that wait on each descriptor.
 *
 * A G notes netpoll_stamp, tries its call, and if that would block, joins the descriptor's waiters.
 * Each batch of events gets a new stamp, so joining can tell whether an edge came in between. */
#pragma once
#include "runtime/base/hidden_fd.h"
#include "runtime/core/park.h"

#include <sys/epoll.h>

/* Only the first reader or writer is woken, and it wakes the next when it leaves; so a thousand
 * threads in accept cost no more than one. Pollers consume nothing, and are all woken. */
enum role { READER, WRITER, POLLER, ROLES };

struct poll_source {
    void *pool_link;
    struct lock lock;
    _Atomic int fd;
    _Atomic uint16_t generation;    /* changes when the structure stops meaning this open file */
    uint8_t unheeded;               /* events in a row that found nobody waiting */
    bool added;                     /* to the epoll instance */
    bool barred;                    /* from it */
    _Atomic uint32_t armed;         /* events asked for */
    _Atomic uint32_t sticky_events; /* errors, hang-ups and urgent data ever seen */
    _Atomic uint64_t stamps[2];     /* of the last event for a READER and for a WRITER */
    struct list waiters[ROLES];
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
    uint64_t stamp;
    struct epoll_event events[128];
};

bool netpoll_start(void);
void netpoll_stop(void);

uint64_t netpoll_stamp(void);

/* Whether the waiter's events may have come since that stamp was noted. */
bool netpoll_has_news(const struct poll_waiter *waiter, uint64_t stamp);

/* These need the source's lock. Joining returns 0, or why epoll refuses the descriptor. */
long netpoll_join(struct poll_source *source, struct poll_waiter *waiter);
void netpoll_leave(struct poll_waiter *waiter);
bool netpoll_has_waiters(const struct poll_source *source);

/* In between, the kernel does not look at the open file. Resuming follows it to any number. */
void netpoll_suspend(struct poll_source *source);
void netpoll_resume(struct poll_source *source, int fd);

/* Before a close. If that will end the file, the kernel need not be told. */
void netpoll_forget(struct poll_source *source, bool file_ends);

void netpoll_harvest(struct netpoll_batch *batch, nanos timeout);
void netpoll_deliver(const struct netpoll_batch *batch);

/* Both of those, without waiting. */
void netpoll_once(nanos now);

/* The same, if no M sleeps in the netpoller and none has asked for that long. */
void netpoll_if_neglected(nanos now, nanos patience);
