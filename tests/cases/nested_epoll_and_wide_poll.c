/* Readiness passes through epoll instances nested as deep as Linux allows, a descriptor added
 * during the wait counts, poll handles thousands of descriptors, and a pidfd can be waited on. */
#include "scenes.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum { DEPTH = 5, WIDTH = 3000 };

static struct pollfd entries[WIDTH];

static long wait_epoll(long fd) {
    struct epoll_event event;
    CHECK_EQ(epoll_wait(fd, &event, 1, -1), 1);
    return event.data.fd;
}

static long poll_one(long fd) { return poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1); }
static long poll_many(long count) { return poll(entries, count, -1); }
static void exit_on_byte(long fd) { _exit(get_byte(fd)); }

static void watch(int epoll, int fd) {
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}));
}

int main(void) {
    int epolls[DEPTH], ends[2];
    for (int i = 0; i < DEPTH; i++) epolls[i] = MUST(epoll_create1(0));
    struct errand *inner = begin(wait_epoll, epolls[0]);
    for (int i = 1; i < DEPTH; i++) watch(epolls[i], epolls[i - 1]);
    struct errand *outer = begin(wait_epoll, epolls[DEPTH - 1]);
    struct errand *poller = begin(poll_one, epolls[DEPTH - 1]);
    int ready = MUST(eventfd(1, 0));
    watch(epolls[0], ready);
    CHECK_EQ(finish(inner), ready);
    CHECK_EQ(finish(outer), epolls[DEPTH - 2]);
    CHECK_EQ(finish(poller), 1);

    MUST(pipe(ends));
    pid_t child = start_child(exit_on_byte, ends[0]);
    int pidfd = syscall(SYS_pidfd_open, child, 0);
    poller = pidfd < 0 ? NULL : begin(poll_one, pidfd);
    put_byte(ends[1], 6);
    if (poller) CHECK_EQ(finish(poller), 1);
    CHECK_EQ(reap(child), 6);

    struct rlimit limit;
    MUST(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = limit.rlim_max;
    MUST(setrlimit(RLIMIT_NOFILE, &limit));
    int width = limit.rlim_max > WIDTH + 100 ? WIDTH : limit.rlim_max - 100;
    for (int i = 0; i < width; i++) entries[i] = (struct pollfd){MUST(eventfd(0, 0)), POLLIN, 0};
    for (int chosen = width - 1; chosen >= 0; chosen -= width / 3) {
        poller = begin(poll_many, width);
        MUST(eventfd_write(entries[chosen].fd, 1));
        CHECK_EQ(finish(poller), 1);
        for (int i = 0; i < width; i++) CHECK_EQ(entries[i].revents, i == chosen ? POLLIN : 0);
        MUST(eventfd_read(entries[chosen].fd, &(eventfd_t){0}));
    }
    return passed();
}
