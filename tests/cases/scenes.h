/* Arrangements that many cases need, on top of check.h: a call left blocked in another thread, a
 * threaded child process, raw futexes, and threads that keep the scheduler busy. */
#ifndef SCENES_H
#define SCENES_H

#include "check.h"
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum { PAGE = 4096 };

/* The call's result, or minus errno. */
#define OUTCOME(call)                                                                              \
    ({                                                                                             \
        long outcome_ = (call);                                                                    \
        outcome_ == -1 ? -errno : outcome_;                                                        \
    })

/* A call made by a thread of its own */

struct errand {
    long (*call)(long);
    long argument;
    pthread_t thread;
    atomic_int tid;
    atomic_bool done;
};

static inline void *run_errand(void *argument) {
    struct errand *errand = argument;
    errand->tid = gettid();
    long outcome = OUTCOME(errand->call(errand->argument));
    errand->done = true;
    return (void *)outcome;
}

/* Returns once the call has probably blocked. A case must still pass if it has not. */
static inline struct errand *begin(long (*call)(long), long argument) {
    struct errand *errand = calloc(1, sizeof *errand);
    errand->call = call;
    errand->argument = argument;
    errand->thread = START(run_errand, errand);
    AWAIT(errand->tid);
    sleep_ms(3);
    return errand;
}

/* The call's result, or minus errno. */
static inline long finish(struct errand *errand) {
    long outcome = JOIN(errand->thread);
    free(errand);
    return outcome;
}

/* Signals the thread until its call returns. */
static inline long interrupt(struct errand *errand, int number) {
    SIGNAL_UNTIL(errand->done, errand->thread, number);
    return finish(errand);
}

static inline long read_one(long fd) {
    unsigned char byte;
    long got = read(fd, &byte, 1);
    return got == 1 ? byte : got;
}

/* Field 18 of stat shows a real-time priority p as -1 - p. */
static inline int effective_priority(void) {
    char text[1024];
    int fd = MUST(open("/proc/thread-self/stat", O_RDONLY));
    char *field = strrchr(read_text(fd, text, sizeof text), ')');
    for (int number = 2; number < 18; number++) field = strchr(field + 1, ' ');
    close(fd);
    return atoi(field) < 0 ? -1 - atoi(field) : 0;
}

/* Processes */

static inline void *pause_for_ever(void *argument) {
    for (;;) pause();
    return argument;
}

/* A child that has a second thread, runs the function, and exits with 0. It dies with its parent
 * and leaves no core file. The second thread takes no signal. */
static inline pid_t start_child(void (*function)(long), long argument) {
    pid_t child = MUST(fork());
    if (child) return child;
    sigset_t all, before;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    START(pause_for_ever, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    function(argument);
    _exit(0);
}

static inline char *read_file(const char *path, char *text, size_t size) {
    int fd = open(path, O_RDONLY);
    if (fd < 0) FAIL("wanted to open %s, got \"%m\"", path);
    read_text(fd, text, size);
    close(fd);
    return text;
}

/* Descriptors */

/* Writes until the descriptor would block, and returns how much that took. */
static inline long fill(int fd) {
    static const char zeros[PAGE];
    long total = 0, flags = MUST(fcntl(fd, F_GETFL));
    MUST(fcntl(fd, F_SETFL, flags | O_NONBLOCK));
    for (long sent; (sent = write(fd, zeros, sizeof zeros)) > 0;) total += sent;
    CHECK_EQ(errno, EAGAIN);
    MUST(fcntl(fd, F_SETFL, flags));
    return total;
}

static inline void discard(int fd, long length) {
    char sink[PAGE];
    for (long got; length > 0; length -= got)
        CHECK((got = read(fd, sink, length < PAGE ? length : PAGE)) > 0);
}

/* Futexes. The fourth argument is a timeout's address or a count. */

static inline long futex(void *word, int operation, int value, long fourth, void *other, int last) {
    return syscall(SYS_futex, word, operation, value, fourth, other, last);
}

/* Counts a futex's waiters by requeueing them to where they are. */
static inline long waiters_on(void *word, int flags) {
    return MUST(futex(word, FUTEX_REQUEUE | flags, 0, INT32_MAX, word, 0));
}

/* Scheduling */

/* Gives a user-space scheduler every reason to move the caller to another kernel thread. */
static inline void wander(void) {
    sched_yield();
    usleep(200);
    for (double until = now_ms() + 0.1; now_ms() < until;) continue;
}

/* Threads that wander and call a check over and over, until they are dismissed. */
struct bystanders {
    void (*check)(void);
    pthread_t threads[CROWD];
    atomic_bool dismissed;
};

static inline void *stand_by(void *argument) {
    struct bystanders *group = argument;
    for (int after = 0; after < 5; after += group->dismissed) {
        if (group->check) group->check();
        wander();
    }
    return NULL;
}

static inline struct bystanders *gather(void (*check)(void)) {
    struct bystanders *group = calloc(1, sizeof *group);
    group->check = check;
    for (int i = 0; i < CROWD; i++) group->threads[i] = START(stand_by, group);
    return group;
}

static inline void dismiss(struct bystanders *group) {
    group->dismissed = true;
    JOIN_ALL(group->threads);
    free(group);
}

static inline void *keep_checking(void *check) {
    for (int round = 0; round < 15; round++) {
        ((void (*)(void))check)();
        wander();
    }
    return NULL;
}

/* The check keeps holding in the caller, in a thread that it starts, and in its child process. */
static inline void check_with_heirs(void (*check)(void)) {
    pthread_t heir = START(keep_checking, check);
    keep_checking(check);
    JOIN(heir);
    pid_t child = MUST(fork());
    if (child == 0) check(), _exit(0);
    CHECK_EQ(reap(child), 0);
}

#endif
