/* F_SETOWN_EX directs a descriptor's signal to one thread and reads back its tid. SIGXFSZ goes to
 * the thread whose write passed the size limit. */
#include "scenes.h"
#include <sys/ioctl.h>

static int ends[2];
static atomic_int taker, signalled_fd;

static HANDLER(note) {
    if (number == SIGRTMIN) signalled_fd = info->si_fd;
    taker = gettid();
}

static long await_signal(long unused UNUSED) {
    AWAIT(taker);
    return taker == gettid();
}

static long write_too_much(long fd) {
    CHECK_EQ(write(fd, "0123456789", 10), 4);
    CHECK_EQ(taker, 0);
    CHECK_FAILS(write(fd, "x", 1), EFBIG);
    CHECK_EQ(atomic_exchange(&taker, 0), gettid());
    mask(SIG_BLOCK, SIGXFSZ);
    CHECK_FAILS(ftruncate(fd, 100), EFBIG);
    sleep_ms(20);
    CHECK(is_pending(SIGXFSZ) && !taker);
    mask(SIG_UNBLOCK, SIGXFSZ);
    return taker == gettid();
}

static void exceed_limit(long unused UNUSED) {
    struct rlimit usual;
    MUST(getrlimit(RLIMIT_FSIZE, &usual));
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max}));
    CHECK_EQ(finish(begin(write_too_much, MUST(memfd_create("small", 0)))), true);
    MUST(setrlimit(RLIMIT_FSIZE, &usual)); /* or it would cut barrow's summary short */
}

/* These name a process, but any of its threads' ids will do. */
static void name_owner_by_ioctl(unsigned long request) {
    struct errand *owner = begin(await_signal, 0);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    MUST(ioctl(ends[0], request, &(int){owner->tid}));
    CHECK_FAILS(ioctl(ends[0], request, NULL), EFAULT);
    MUST(fcntl(ends[0], F_SETFL, O_ASYNC));
    put_byte(ends[1], 'x');
    finish(owner);
    CHECK(atomic_exchange(&taker, 0));
}

int main(void) {
    handle(SIGIO, note, 0);
    handle(SIGRTMIN, note, 0);
    handle(SIGXFSZ, note, 0);
    for (int queued = 0; queued < 2; queued++) {
        struct errand *owner = begin(await_signal, 0);
        struct f_owner_ex wanted = {F_OWNER_TID, owner->tid}, seen;
        MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
        MUST(fcntl(ends[0], F_SETOWN_EX, &wanted));
        MUST(fcntl(ends[0], F_GETOWN_EX, &seen));
        CHECK(seen.type == F_OWNER_TID && seen.pid == wanted.pid);
        MUST(fcntl(ends[0], F_SETSIG, queued ? SIGRTMIN : 0));
        MUST(fcntl(ends[0], F_SETFL, O_ASYNC));
        put_byte(ends[1], 'x');
        CHECK_EQ(finish(owner), true);
        CHECK_EQ(signalled_fd, queued ? ends[0] : 0);
        taker = 0;
    }
    name_owner_by_ioctl(FIOSETOWN);
    name_owner_by_ioctl(SIOCSPGRP);
    CHECK_EQ(reap(start_child(exceed_limit, 0)), 0);
    return passed();
}
