/* grow: starts with 20 idle threads. At each SIGUSR1 it starts 30 more, which wait for a lock that
 * its holder keeps while it reads a silent pipe. */
#include "workload.h"
#include <signal.h>
#include <sys/prctl.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static sem_t never;
static int silent_pipe[2];

__attribute__((noinline)) static void *await_work(void *unused) {
    prctl(PR_SET_NAME, "<b>\"pool\"&\xff");
    sem_wait(&never);
    return unused;
}

__attribute__((noinline)) static void *post_entry(void *unused) {
    char byte;
    prctl(PR_SET_NAME, "clerk");
    pthread_mutex_lock(&ledger);
    require(read(silent_pipe[0], &byte, 1) == 1, "an undisturbed read");
    pthread_mutex_unlock(&ledger);
    return unused;
}

int main(void) {
    sigset_t more;
    sigemptyset(&more);
    sigaddset(&more, SIGUSR1);
    sigprocmask(SIG_BLOCK, &more, NULL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    require(sem_init(&never, 0, 0) == 0 && pipe(silent_pipe) == 0, "a pipe");
    for (int i = 0; i < 20; i++) start(await_work, NULL, 64);
    dprintf(STDOUT_FILENO, "ready\n");
    for (;;)
        if (sigwaitinfo(&more, NULL) > 0)
            for (int i = 0; i < 30; i++) start(post_entry, NULL, 64);
}
