/* sigsuspend, ppoll, pselect and epoll_pwait install their mask atomically, run the handler under
 * it, and put the old one back. A ready descriptor wins over a pending signal, and a signal that
 * only the temporary mask blocks waits until the call returns. */
#include "scenes.h"
#include <sys/epoll.h>

enum { PPOLL, PSELECT, EPOLL_PWAIT, SUSPEND, CALLS };

static int ends[2], epoll;
static atomic_int first, second;

static HANDLER(on_first) {
    sigset_t *saved = &((ucontext_t *)context)->uc_sigmask;
    CHECK(is_blocked(SIGUSR2));
    CHECK(sigismember(saved, SIGUSR1) && !sigismember(saved, SIGUSR2));
    int before = second;
    raise(SIGUSR2);
    CHECK_EQ(second, before);
    first++;
}

static HANDLER(on_second) { second++; }

static long wait_once(long call) {
    sigset_t during = set_of(SIGUSR2);
    fd_set set = {0};
    FD_SET(ends[0], &set);
    long result;
    switch (call) {
    case PPOLL: result = ppoll(&(struct pollfd){ends[0], POLLIN, 0}, 1, NULL, &during); break;
    case PSELECT: result = pselect(ends[0] + 1, &set, NULL, NULL, NULL, &during); break;
    case EPOLL_PWAIT: result = epoll_pwait(epoll, &(struct epoll_event){0}, 1, -1, &during); break;
    default: result = sigsuspend(&during);
    }
    CHECK(is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
    CHECK_EQ(second, first);
    return result;
}

int main(void) {
    MUST(pipe(ends));
    epoll = MUST(epoll_create1(0));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN}));
    handle(SIGUSR1, on_first, SA_RESTART);
    handle(SIGUSR2, on_second, SA_RESTART);
    mask(SIG_BLOCK, SIGUSR1);
    for (int call = 0; call < CALLS; call++) {
        first = second = 0;
        struct errand *waiter = begin(wait_once, call);
        pthread_kill(waiter->thread, SIGUSR1);
        CHECK_EQ(finish(waiter), -EINTR);
        waiter = begin(wait_once, call);
        kill(getpid(), SIGUSR1);
        CHECK_EQ(finish(waiter), -EINTR);
        kill(getpid(), SIGUSR1);
        CHECK_FAILS(wait_once(call), EINTR);
        raise(SIGUSR1);
        if (call != SUSPEND) {
            put_byte(ends[1], 'x');
            CHECK_EQ(wait_once(call), 1);
            CHECK(is_pending(SIGUSR1));
            get_byte(ends[0]);
        }
        CHECK_FAILS(wait_once(call), EINTR);
        CHECK_EQ(first, 4);
    }
    return passed();
}
