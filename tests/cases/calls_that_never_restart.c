/* Despite SA_RESTART, a handler ends System V waits, signal waits, timed futex waits and socket
 * calls with a timeout with EINTR, and a transfer that has begun with a short count. Removing a
 * System V object wakes its waiters. */
#include "scenes.h"
#include <linux/aio_abi.h>
#include <sys/msg.h>
#include <sys/sem.h>

enum {
    SIGWAIT,
    SELECT,
    FUTEX,
    ACCEPT,
    SEND,
    GETEVENTS,
    MSGRCV,
    SEMOP,
    SEMTIMEDOP,
    CALLS,
    WRITE,
    WAITALL
};

static int messages, semaphores, listener, full[2], ends[2], word;
static aio_context_t aio;
static char large[1 << 20];

static HANDLER(nothing) {}

static long block(long call) {
    struct timespec long_time = {100, 0};
    struct sembuf down = {0, -1, 0};
    sigset_t set = set_of(SIGUSR2);
    switch (call) {
    case SIGWAIT: return sigwaitinfo(&set, NULL);
    case SELECT: return select(0, NULL, NULL, NULL, NULL);
    case FUTEX: return futex(&word, FUTEX_WAIT_PRIVATE, 0, (long)&long_time, NULL, 0);
    case ACCEPT: return accept(listener, NULL, NULL);
    case SEND: return send(full[0], large, PAGE, 0);
    case GETEVENTS: return syscall(SYS_io_getevents, aio, 1, 1, large, NULL);
    case MSGRCV: return msgrcv(messages, large, 8, 0, 0);
    case SEMOP: return semop(semaphores, &down, 1);
    case SEMTIMEDOP: return semtimedop(semaphores, &down, 1, &long_time);
    case WRITE: return write(ends[0], large, sizeof large);
    default: return recv(ends[1], large, sizeof large, MSG_WAITALL);
    }
}

int main(void) {
    struct sockaddr_in address;
    struct timeval long_time = {100, 0};
    become_threaded();
    if (syscall(SYS_io_setup, 1, &aio) != 0) skip("no kernel AIO");
    if ((messages = msgget(IPC_PRIVATE, 0600)) < 0) skip("no System V IPC");
    semaphores = MUST(semget(IPC_PRIVATE, 1, 0600));
    listener = listen_loopback(&address);
    MUST(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &long_time, sizeof long_time));
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, full));
    MUST(setsockopt(full[0], SOL_SOCKET, SO_SNDTIMEO, &long_time, sizeof long_time));
    fill(full[0]);
    handle(SIGUSR1, nothing, SA_RESTART);
    long outcomes[CALLS];
    for (int call = 0; call < CALLS; call++)
        outcomes[call] = interrupt(begin(block, call), SIGUSR1);

    struct errand *receiver = begin(block, MSGRCV), *taker = begin(block, SEMOP);
    MUST(msgctl(messages, IPC_RMID, NULL));
    MUST(semctl(semaphores, 0, IPC_RMID));
    long received = finish(receiver), taken = finish(taker);
    CHECK(received == -EIDRM || received == -EINVAL); /* EINVAL if it had not begun to wait */
    CHECK(taken == -EIDRM || taken == -EINVAL);
    for (int call = 0; call < CALLS; call++)
        if (outcomes[call] != -EINTR)
            FAIL("wanted EINTR from call %d, got %ld", call, outcomes[call]);

    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    MUST(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){1 << 16}, sizeof(int)));
    long sent = interrupt(begin(block, WRITE), SIGUSR1);
    CHECK_BETWEEN(sent, 1, sizeof large - 1);
    CHECK_EQ(interrupt(begin(block, WAITALL), SIGUSR1), sent);
    return passed();
}
