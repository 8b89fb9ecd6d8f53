/* The child of vfork or of a raw clone has its own pid, mask and handlers, and may block. vfork
 * suspends only the calling thread. A clone that shares memory can wake the parent's threads. */
#include "scenes.h"

static atomic_int waiting, handled, word;
static int ends[2];

static HANDLER(count) { handled++; }

static NOINLINE void act_as_child(pid_t parent) {
    CHECK(getppid() == parent && gettid() == getpid());
    CHECK(is_blocked(SIGUSR2) && !is_blocked(SIGUSR1));
    mask(SIG_UNBLOCK, SIGUSR2);
    signal(SIGUSR1, SIG_DFL);
    waiting++;
    _exit(get_byte(ends[0]));
}

static void *use_vfork(void *argument UNUSED) {
    pid_t parent = getpid();
    mask(SIG_BLOCK, SIGUSR2);
    pid_t child = vfork();
    if (child == 0) act_as_child(parent);
    CHECK_EQ(waiting, CROWD);
    CHECK(is_blocked(SIGUSR2));
    raise(SIGUSR1);
    return (void *)(long)reap(child);
}

static long use_raw_fork(long call) {
    pid_t parent = getpid();
    mask(SIG_BLOCK, SIGUSR2);
    pid_t child = MUST(syscall(call, SIGCHLD, 0, 0, 0, 0));
    if (child == 0) act_as_child(parent);
    put_byte(ends[1], 7);
    return reap(child);
}

static int share_memory(void *argument UNUSED) {
    syscall(SYS_nanosleep, &(struct timespec){0, 10000000}, NULL);
    word = syscall(SYS_getpid);
    syscall(SYS_write, ends[1], "c", 1);
    return 5;
}

int main(void) {
    static _Alignas(16) char stack[1 << 16];
    pthread_t threads[CROWD];
    MUST(pipe(ends));
    handle(SIGUSR1, count, SA_RESTART);
    START_ALL(threads, use_vfork);
    AWAIT(waiting == CROWD);
    for (int i = 0; i < CROWD; i++) put_byte(ends[1], 3);
    CHECK_EQ(JOIN_ALL(threads), 3 * CROWD);
    CHECK_EQ(handled, CROWD);
    CHECK_EQ(finish(begin(use_raw_fork, SYS_fork)), 7);
    CHECK_EQ(finish(begin(use_raw_fork, SYS_clone)), 7);

    pid_t told = 0;
    struct errand *reader = begin(read_one, ends[0]);
    pid_t child = MUST(clone(share_memory, stack + sizeof stack,
                             CLONE_VM | CLONE_PARENT_SETTID | SIGCHLD, NULL, &told));
    CHECK_EQ(finish(reader), 'c');
    CHECK(word == child && told == child);
    CHECK_EQ(reap(child), 5);
    return passed();
}
