/* When threads wait in epoll instances of their own that all watch one listener with
 * EPOLLEXCLUSIVE, a connection wakes one of them. */
#include "check.h"

#include <sys/epoll.h>

static int listener;
static atomic_int waiting, woken;

static void *await_connection(void *unused UNUSED) {
    int epoll = MUST(epoll_create1(0));
    struct epoll_event event = {.events = EPOLLIN | EPOLLEXCLUSIVE};
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &event));
    waiting++;
    woken += MUST(epoll_wait(epoll, &event, 1, -1));
    return NULL;
}

int main(void) {
    struct sockaddr_in address;
    pthread_t threads[16];
    listener = listen_loopback(&address);
    START_ALL(threads, await_connection);
    AWAIT(waiting == COUNT(threads));
    sleep_ms(300);
    connect_to(&address);
    AWAIT(woken);
    sleep_ms(200);
    CHECK_EQ(woken, 1);
    return passed();
}
