/* wait_for_signals CALL: its one thread waits in pause, ppoll, epoll or read, and counts the
 * SIGRTMINs that come. It fails if a wait ends without one. At SIGRTMIN+1 it prints the count. */
#include "workload.h"
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

static volatile sig_atomic_t received;

static void count(int signal) {
    received += signal == SIGRTMIN;
    if (signal != SIGRTMIN) _exit(dprintf(STDOUT_FILENO, "%d\n", received) < 0);
}

int main(int argc, char **argv) {
    struct sigaction action = {.sa_handler = count};
    sigset_t none;
    int silent[2], set = epoll_create1(0);
    char byte;
    require(argc == 2 && pipe(silent) == 0, "usage: wait_for_signals CALL");
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigemptyset(&none);
    sigfillset(&action.sa_mask);
    sigaction(SIGRTMIN, &action, NULL);
    sigaction(SIGRTMIN + 1, &action, NULL);
    if (!strcmp(argv[1], "ppoll")) sigprocmask(SIG_BLOCK, &action.sa_mask, NULL);
    dprintf(STDOUT_FILENO, "ready\n");
    for (;;) {
        sig_atomic_t before = received;
        long result = !strcmp(argv[1], "pause")   ? pause()
                      : !strcmp(argv[1], "ppoll") ? ppoll(NULL, 0, NULL, &none)
                      : !strcmp(argv[1], "epoll") ? epoll_wait(set, &(struct epoll_event){0}, 1, -1)
                                                  : read(silent[0], &byte, 1);
        require(result == -1 && errno == EINTR && received > before, "a wait ended by a signal");
    }
}
