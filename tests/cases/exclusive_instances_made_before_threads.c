/* EPOLLEXCLUSIVE wakes one waiter for each event, also in instances that were filled before the
 * first thread began. */
#include "check.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum { WAITERS = 8 };

static int instances[WAITERS];
static atomic_int waiting, woken;

static void *await_event(void *index) {
    waiting++;
    woken += MUST(epoll_wait(instances[(long)index], &(struct epoll_event){0}, 1, -1));
    return NULL;
}

int main(void) {
    int counter = MUST(eventfd(0, 0));
    pthread_t threads[WAITERS];
    for (int i = 0; i < WAITERS; i++)
        MUST(epoll_ctl(instances[i] = MUST(epoll_create1(0)), EPOLL_CTL_ADD, counter,
                       &(struct epoll_event){.events = EPOLLIN | EPOLLEXCLUSIVE}));
    START_ALL(threads, await_event);
    AWAIT(waiting == WAITERS);
    sleep_ms(300);
    for (int events = 1; events <= 2; events++) {
        MUST(eventfd_write(counter, 1));
        AWAIT(woken >= events);
        settle();
        CHECK_EQ(woken, events);
    }
    return passed();
}
