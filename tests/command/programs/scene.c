/* scene NAME [COUNT]: gets into a state for the barrow command to diagnose, prints "ready", and
 * stays so until it is killed. */
#include "barrow.h"
#include "workload.h"
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <ucontext.h>

#define SEEN __attribute__((noinline))

static long count;
static sem_t never;
static int silent_pipe[2];
static pthread_barrier_t both_hold;
static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;

SEEN static void *await_work(void *name) {
    if (name) prctl(PR_SET_NAME, name);
    require(sem_wait(&never) == 0, "an undisturbed sem_wait");
    return NULL;
}

SEEN static void *read_silence(void *unused) {
    char byte;
    require(read(silent_pipe[0], &byte, 1) == 1, "an undisturbed read");
    return unused;
}

SEEN static void hire_crowd(void) {
    for (long i = 0; i < count; i++) start(await_work, NULL, 64);
    for (long i = 0; i < 3; i++) start(read_silence, NULL, 64);
}

static void odd_names(void) {
    start(await_work, "a\"b\\c\033[31m\n\xff", 64);
    prctl(PR_SET_NAME, "q\"\\\n\xfe) R 1");
}

SEEN static void *take_both(void *first) {
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(first == &accounts ? &ledger : &accounts);
    return NULL;
}

static void deadlock(void) {
    pthread_barrier_init(&both_hold, NULL, 2);
    start(take_both, &accounts, 64);
    start(take_both, &ledger, 64);
}

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;

static void *read_table(void *unused) {
    pthread_rwlock_rdlock(&table);
    return unused;
}

static void *join_reader(void *unused) {
    pthread_rwlock_wrlock(&table);
    pthread_join(start(read_table, NULL, 64), NULL);
    return unused;
}

static void join_deadlock(void) { start(join_reader, NULL, 64); }

SEEN static void *read_under_lock(void *unused) {
    pthread_mutex_lock(&ledger);
    read_silence(NULL);
    pthread_mutex_unlock(&ledger);
    return unused;
}

static void convoy(void) {
    for (long i = 0; i <= count; i++) start(read_under_lock, NULL, 64);
}

static void *leave_locked(void *unused) {
    pthread_mutex_lock(&ledger);
    return unused;
}

static void abandoned(void) {
    pthread_join(start(leave_locked, NULL, 64), NULL);
    start(read_under_lock, NULL, 64);
}

SEEN static void *burn_cpu(void *unused UNUSED) {
    for (volatile unsigned long turns = 0;; turns++) continue;
    return NULL;
}

static sigset_t cue;

SEEN static void *write_nowhere(void *nowhere) {
    while (sigwaitinfo(&cue, NULL) != SIGUSR1) continue;
    *(volatile int *)nowhere = 1;
    return NULL;
}

/* On SIGUSR1. */
static void crash(void) {
    sigemptyset(&cue);
    sigaddset(&cue, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &cue, NULL);
    start(await_work, NULL, 64);
    start(write_nowhere, NULL, 64);
}

static void hog(void) {
    for (long i = 0; i < count; i++) start(burn_cpu, NULL, 64);
}

SEEN static void *be_nice(void *unused) {
    errno = 0;
    require(nice(1) != -1 || errno == 0, "nice");
    return await_work(unused);
}

static void locked(void) {
    for (long i = 0; i < count; i++) start(be_nice, NULL, 64);
}

SEEN static void *take_file_lock(void *unused) {
    require(flock(open("lock\"\033\xff", O_CREAT | O_RDWR, 0600), LOCK_EX) == 0, "flock");
    return unused;
}

static void file_lock(void) {
    take_file_lock(NULL);
    for (long i = 0; i < count; i++) start(take_file_lock, NULL, 64);
}

SEEN static void *open_fifo(void *unused) {
    require(open("fifo", O_RDONLY) >= 0, "open");
    return unused;
}

static void fifo(void) {
    require(mkfifo("fifo", 0600) == 0 || errno == EEXIST, "mkfifo");
    for (long i = 0; i < count; i++) start(open_fifo, NULL, 64);
}

SEEN static long descend(long levels) {
    volatile long below = levels ? descend(levels - 1) : (long)await_work(NULL);
    return below + 1;
}

static void *start_descent(void *unused UNUSED) { return (void *)descend(count); }

static void recursion(void) { start(start_descent, NULL, 256); }

static ucontext_t scheduler, *current;

SEEN static void serve_client(void) {
    read_silence(NULL);
    swapcontext(current, &scheduler);
}

static void *resume_in_turn(void *unused UNUSED) {
    ucontext_t *contexts = calloc(count, sizeof *contexts);
    for (current = contexts; current < contexts + count; current++) {
        getcontext(current);
        current->uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
        makecontext(current, serve_client, 0);
    }
    for (;;)
        for (current = contexts; current < contexts + count; current++)
            swapcontext(&scheduler, current);
    return NULL;
}

static void coroutines(void) { start(resume_in_turn, NULL, 64); }

/* Any stop would make this call fail, unless it were put right. */
static void *poll_briefly(void *unused UNUSED) {
    struct epoll_event event;
    for (int set = epoll_create1(0);;) {
        require(epoll_wait(set, &event, 1, 1) == 0, "an undisturbed epoll_wait");
        for (double end = seconds() + 0.0005; seconds() < end;) continue;
    }
    return NULL;
}

static void fragile(void) {
    for (long i = 0; i < count; i++) start(poll_briefly, NULL, 64);
}

SEEN static void wait_in_handler(int signal UNUSED) { read_silence(NULL); }

SEEN static void *take_signal(void *unused) {
    signal(SIGUSR1, wait_in_handler);
    require(raise(SIGUSR1) == 0, "raise");
    return unused;
}

static void handler(void) { start(take_signal, NULL, 64); }

/* Each works a little and waits a little, like a server's threads under load. */
SEEN static void *serve_requests(void *unused UNUSED) {
    for (;; usleep(1))
        for (volatile int turns = 0; turns < 20000; turns++) continue;
    return NULL;
}

static void loaded(void) {
    for (long i = 0; i < count; i++) start(serve_requests, NULL, 64);
}

SEEN static void *call_foreign(void *unused) {
    barrow_enter_syscall();
    read_silence(NULL);
    barrow_exit_syscall();
    return unused;
}

static void foreign(void) {
    for (long i = 0; i < count; i++) start(call_foreign, NULL, 64);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*set_up)(void);
    } scenes[] = {{"crowd", hire_crowd},
                  {"odd_names", odd_names},
                  {"deadlock", deadlock},
                  {"join_deadlock", join_deadlock},
                  {"convoy", convoy},
                  {"abandoned", abandoned},
                  {"hog", hog},
                  {"crash", crash},
                  {"locked", locked},
                  {"file_lock", file_lock},
                  {"fifo", fifo},
                  {"recursion", recursion},
                  {"coroutines", coroutines},
                  {"fragile", fragile},
                  {"handler", handler},
                  {"loaded", loaded},
                  {"foreign", foreign}};
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* so that Yama lets the test look */
    count = argument(argc, argv, 2, 1);
    require(argc > 1 && sem_init(&never, 0, 0) == 0 && pipe(silent_pipe) == 0,
            "usage: scene NAME [COUNT]");
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (!strcmp(argv[1], scenes[i].name)) scenes[i].set_up();
    usleep(150000);
    puts("ready");
    fflush(stdout);
    for (;;) pause();
}
