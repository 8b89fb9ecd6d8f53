/* A signalfd is ready in epoll, poll and select for signals sent to the process or to the waiting
 * thread, SIGPIPE included, but not for another thread's. One read takes several. */
#include "scenes.h"
#include <sys/epoll.h>
#include <sys/signalfd.h>

static int fd;

static long wait_and_read(long way) {
    struct signalfd_siginfo info;
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = 42};
    fd_set set = {0};
    FD_SET(fd, &set);
    if (way == 0) {
        int epoll = MUST(epoll_create1(0));
        MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
        CHECK_EQ(epoll_wait(epoll, &event, 1, -1), 1);
        CHECK_EQ(event.data.u64, 42);
        close(epoll);
    }
    if (way == 1) CHECK_EQ(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1), 1);
    if (way == 2) CHECK_EQ(select(fd + 1, &set, NULL, NULL, NULL), 1);
    CHECK_EQ(read(fd, &info, sizeof info), sizeof info);
    CHECK_EQ(info.ssi_pid, getpid());
    return info.ssi_signo;
}

static long peek(long unused UNUSED) { return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0); }

int main(void) {
    int numbers[] = {SIGUSR1, SIGPIPE, SIGRTMIN};
    sigset_t set = set_of(SIGUSR1);
    become_threaded();
    fd = MUST(signalfd(-1, &set, SFD_NONBLOCK));
    for (int i = 0; i < COUNT(numbers); i++) sigaddset(&set, numbers[i]);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    CHECK_EQ(signalfd(fd, &set, 0), fd);
    for (int way = 0; way < 3; way++)
        for (int i = 0; i < 2 * COUNT(numbers); i++) {
            struct errand *waiter = begin(wait_and_read, way);
            i % 2 ? kill(getpid(), numbers[i / 2]) : pthread_kill(waiter->thread, numbers[i / 2]);
            CHECK_EQ(finish(waiter), numbers[i / 2]);
        }

    struct signalfd_siginfo infos[4];
    raise(SIGUSR1);
    CHECK_EQ(finish(begin(peek, 0)), 0);
    MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){7}));
    CHECK_FAILS(read(fd, infos, 8), EINVAL);
    CHECK_EQ(read(fd, infos, sizeof infos), 2 * sizeof infos[0]);
    CHECK(infos[0].ssi_code == SI_TKILL && infos[1].ssi_int == 7);
    CHECK_FAILS(read(fd, infos, sizeof infos), EAGAIN);
    return passed();
}
