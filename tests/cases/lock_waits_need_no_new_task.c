/* Threads that exist already can wait for file locks in any order once the user may start no more
 * tasks: each of these gets its lock only when the one that came after it has had its own.
 * Meanwhile a call that waits for nobody is not failed by a signal. */
#include "check.h"
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/time.h>

enum { WAITERS = 8, UNUSED_UID = 54322 };

static int held[WAITERS], wanted[WAITERS];
static pthread_barrier_t barrier;

static void *wait_for_lock(void *argument) {
    long index = (long)argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_barrier_wait(&barrier);
    sleep_ms(10 * index);
    MUST(flock(wanted[index], LOCK_EX));
    if (index) MUST(flock(held[index - 1], LOCK_UN));
    return NULL;
}

static void ignore(int number) { (void)number; }

static void bind_among_signals(void) {
    MUST(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL));
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL));
    for (int i = 0; i < 20; i++) {
        int fd = MUST(socket(AF_UNIX, SOCK_DGRAM, 0));
        MUST(bind(fd, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)));
        MUST(close(fd));
    }
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
}

int main(void) {
    for (int i = 0; i < WAITERS; i++) {
        char path[64];
        held[i] = MUST(memfd_create("lock", 0));
        sprintf(path, "/proc/self/fd/%d", held[i]);
        wanted[i] = MUST(open(path, O_RDONLY));
        MUST(flock(held[i], LOCK_EX));
    }
    if (getuid() == 0 && setuid(UNUSED_UID) != 0) skip("cannot become another user");
    pthread_t waiters[WAITERS];
    pthread_barrier_init(&barrier, NULL, WAITERS + 1);
    START_ALL(waiters, wait_for_lock);
    MUST(setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1}));
    pthread_barrier_wait(&barrier);
    sleep_ms(20 * WAITERS);
    bind_among_signals();
    MUST(flock(held[WAITERS - 1], LOCK_UN));
    JOIN_ALL(waiters);
    return passed();
}
