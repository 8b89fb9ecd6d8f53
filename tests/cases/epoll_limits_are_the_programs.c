/* Hundreds of threads, each waiting on its own epoll instance, may all watch one descriptor; and a
 * file that reports a change only once reports it to the program. */
#include "scenes.h"
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mount.h>

static int stop, table;
static atomic_int watching;

static int epoll_of(int fd, unsigned events) {
    struct epoll_event event = {.events = events};
    int epoll = MUST(epoll_create1(0));
    CHECK_EQ(epoll_wait(epoll, &(struct epoll_event){0}, 1, 1), 0);
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
    return epoll;
}

static long wait_on(long epoll) { return epoll_wait(epoll, &(struct epoll_event){0}, 1, -1); }

static void *watch_stop(void *unused UNUSED) {
    int epoll = epoll_of(stop, EPOLLIN);
    watching++;
    return (void *)wait_on(epoll);
}

static long poll_table(long fd) { return poll(&(struct pollfd){fd, POLLPRI, 0}, 1, -1); }

static void sees_mount(long (*call)(long), long argument) {
    struct errand *watcher = begin(call, argument);
    settle();
    MUST(mount("none", "/tmp", "tmpfs", 0, NULL));
    CHECK_EQ(finish(watcher), 1);
}

int main(void) {
    bool may_mount =
        unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
    pthread_t threads[600];
    stop = MUST(eventfd(0, 0));
    START_ALL(threads, watch_stop);
    AWAIT(watching == COUNT(threads));
    MUST(eventfd_write(stop, 1));
    CHECK_EQ(JOIN_ALL(threads), COUNT(threads));
    if (may_mount) {
        table = MUST(open("/proc/self/mountinfo", O_RDONLY));
        sees_mount(poll_table, table);
        sees_mount(wait_on, epoll_of(table, EPOLLPRI));
    }
    return passed();
}
