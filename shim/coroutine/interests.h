/* The descriptors that a thread's waiters wait for, in one epoll instance. Each wait arms its
 * descriptor for one event, so that nothing has to be undone when a waiter or a descriptor goes. */
#pragma once
#include "shim/coroutine/cells.h"
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>

struct waiter;
struct waiters;

enum { INTEREST_EVENTS_AT_ONCE = 128 };

struct interests {
    int poller; /* -1 until it is needed */
    uint32_t poller_generation;
    unsigned count;
    struct watched_fd *fds; /* by number */
    unsigned fd_capacity;
    struct cells cells;
    struct epoll_event events[INTEREST_EVENTS_AT_ONCE];
};

void interests_init(struct interests *interests);
void interests_destroy(struct interests *interests);

/* Whether the program has closed the epoll instance, as a daemon closes everything. */
bool interests_lost_poller(const struct interests *interests);

/* Wakes the waiter when `fd` has one of poll's `events`, or shortly if it cannot be watched. */
void interests_add(struct waiters *waiters, struct waiter *waiter, int fd, uint32_t events);
void interests_remove(struct interests *interests, struct waiter *waiter);

bool interests_were_closed(const struct waiter *waiter);

/* Wakes waiters whose descriptors are ready, without blocking. */
void interests_wake_ready(struct waiters *waiters);
void interests_wake_all(struct waiters *waiters, int fd);
