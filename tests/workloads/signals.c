/* signals KIND COUNT: takes signals as fast as they come. Prints nanoseconds per signal.
 *
 *     raise    a thread signals itself           kill     the first thread signals the process
 *     fault    a handler opens a protected page  restart  each signal restarts a thread's read
 *     suspend  two threads wake each other       busy     the target is computing
 *     outside  another process waits for each    queue    another process fills sigwait's queue */
#include "workload.h"
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

static long count;
static atomic_long handled;
static char *page;
static int ends[2];
static pthread_t pair[2];
static sem_t answered;

static void on_signal(int number) {
    if (number == SIGSEGV) mprotect(page, 1, PROT_READ | PROT_WRITE);
    if (number == SIGUSR2) sem_post(&answered);
    if (number == SIGHUP) require(write(ends[1], "x", 1) == 1, "write");
    handled++;
}

static void *do_nothing(void *arg) { return arg; }

static void *raise_each(void *arg) {
    for (long i = 0; i < count; i++) raise(SIGUSR1);
    return arg;
}

static void *fault_each(void *arg) {
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < count; i++) {
        mprotect(page, 1, PROT_READ);
        *(volatile char *)page = 1;
    }
    return arg;
}

static void *read_byte(void *arg) {
    require(read(ends[0], &(char){0}, 1) == 1, "read");
    return arg;
}

static void *compute(void *arg) {
    while (handled < count) continue;
    return arg;
}

static void *answer(void *side) {
    sigset_t none;
    sigemptyset(&none);
    for (long i = 0; i < count / 2; i++) {
        if (side) pthread_kill(pair[0], SIGUSR1);
        sigsuspend(&none);
        if (!side) pthread_kill(pair[1], SIGUSR1);
    }
    return side;
}

static sigset_t block(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return set;
}

static void run_raise(void) { pthread_join(start(raise_each, NULL, 0), NULL); }
static void run_fault(void) { pthread_join(start(fault_each, NULL, 0), NULL); }

static void run_kill(void) {
    for (long i = 0; i < count; i++) kill(getpid(), SIGUSR1);
}

static void interrupt(void *(*target)(void *)) {
    pthread_t thread = start(target, NULL, 0);
    for (long i = 0; i < count; i++) {
        pthread_kill(thread, SIGUSR2);
        sem_wait(&answered);
    }
    require(write(ends[1], "x", 1) == 1, "write");
    pthread_join(thread, NULL);
}

static void run_restart(void) { interrupt(read_byte); }
static void run_busy(void) { interrupt(compute); }

static void run_suspend(void) {
    block(SIGUSR1);
    pair[0] = pthread_self();
    pair[1] = start(answer, pair, 0);
    answer(NULL);
    pthread_join(pair[1], NULL);
}

static void run_outside(void) {
    pid_t parent = getpid();
    if (!fork()) {
        for (long i = 0; i < count && kill(parent, SIGHUP) == 0; i++) read_byte(NULL);
        _exit(0);
    }
    wait(NULL);
}

static void run_queue(void) {
    sigset_t set = block(SIGRTMIN);
    pid_t parent = getpid();
    if (!fork()) {
        for (long i = 0; i < count && getppid() == parent;)
            i += sigqueue(parent, SIGRTMIN, (union sigval){0}) == 0;
        _exit(0);
    }
    while (handled < count) handled += sigwaitinfo(&set, NULL) == SIGRTMIN;
    wait(NULL);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"raise", run_raise},     {"kill", run_kill},       {"fault", run_fault},
                 {"restart", run_restart}, {"suspend", run_suspend}, {"busy", run_busy},
                 {"outside", run_outside}, {"queue", run_queue}};
    void (*run)(void) = NULL;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (argc > 1 && !strcmp(argv[1], kinds[i].name)) run = kinds[i].run;
    require(run != NULL,
            "usage: signals raise|kill|fault|restart|suspend|busy|outside|queue COUNT");
    count = argument(argc, argv, 2, 100000) / 2 * 2;
    static const int numbers[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGSEGV};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        require(signal(numbers[i], on_signal) != SIG_ERR, "signal");
    require(pipe(ends) == 0 && sem_init(&answered, 0, 0) == 0, "pipe");
    pthread_join(start(do_nothing, NULL, 0), NULL);
    double began = seconds();
    run();
    require(handled == count, "every signal handled");
    printf("%.1f\n", (seconds() - began) * 1e9 / (double)count);
}
