/* Hundreds of threads, each waiting on its own epoll instance, may all watch one descriptor; and a
 * file that reports a change only once reports it to the program. */
#include "scenes.h"
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mount.h>
#include <sys/signalfd.h>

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

static long poll_table_and(long fd) {
    struct pollfd both[] = {{table, POLLPRI, 0}, {fd, POLLIN, 0}};
    return poll(both, COUNT(both), -1);
}

static void sees_its_signal(long (*call)(long), long argument) {
    struct errand *watcher = begin(call, argument);
    settle();
    pthread_kill(watcher->thread, SIGUSR1);
    CHECK_EQ(finish(watcher), 1);
}

static void check_signalfd_beside_table(void) {
    sigset_t set = set_of(SIGUSR1);
    mask(SIG_BLOCK, SIGUSR1);
    int signals = MUST(signalfd(-1, &set, 0)), epoll = epoll_of(table, EPOLLPRI);
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, signals, &(struct epoll_event){.events = EPOLLIN}));
    sees_its_signal(poll_table_and, signals);
    sees_its_signal(wait_on, epoll);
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
    table = MUST(open("/proc/self/mountinfo", O_RDONLY));
    check_signalfd_beside_table();
    if (may_mount) {
        sees_mount(poll_table, table);
        sees_mount(wait_on, epoll_of(table, EPOLLPRI));
    }
    return passed();
}
