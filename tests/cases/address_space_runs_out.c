/* Once RLIMIT_AS refuses every new mapping, the threads that exist go on as before: they take
 * signals and faults, are preempted with their wide registers, wait in poll, and fork. */
#include "scenes.h"
#include <setjmp.h>

static int ends[2];
static atomic_int handled, spinning;
static atomic_bool is_short, is_over;
static sigjmp_buf recovery;

static HANDLER(count) { handled++; }
static HANDLER(recover) { siglongjmp(recovery, 1); }

static void *spin(void *argument) {
    AWAIT(is_short);
    if (__builtin_cpu_supports("avx2"))
        __asm__ volatile("vpcmpeqd %%ymm7, %%ymm7, %%ymm7" ::: "xmm7");
    spinning++;
    while (!is_over) continue;
    return argument;
}

static void *poll_twice_over(void *argument UNUSED) {
    struct pollfd both[] = {{ends[0], POLLIN, 0}, {ends[0], POLLIN, 0}};
    AWAIT(is_short);
    return (void *)(long)poll(both, COUNT(both), -1);
}

static void run_short(long unused UNUSED) {
    pthread_t spinners[CROWD], poller = START(poll_twice_over, 0);
    volatile char *forbidden = map(PAGE, PROT_NONE, MAP_PRIVATE);
    START_ALL(spinners, spin);
    handle(SIGUSR1, count, 0);
    handle(SIGSEGV, recover, 0);
    MUST(setrlimit(RLIMIT_AS, &(struct rlimit){0, RLIM_INFINITY}));
    CHECK(mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
    is_short = true;

    CHECK_EQ(raise(SIGUSR1), 0);
    MUST(kill(getpid(), SIGUSR1));
    AWAIT(handled == 2);
    if (!sigsetjmp(recovery, true)) FAIL("wanted a fault, got %d", *forbidden);
    AWAIT(spinning == CROWD);
    settle();
    is_over = true;
    JOIN_ALL(spinners);
    put_byte(ends[1], 'x');
    CHECK_EQ(JOIN(poller), 2);
    pid_t child = MUST(fork());
    if (child == 0) _exit(3);
    CHECK_EQ(reap(child), 3);
}

int main(void) {
    MUST(pipe(ends));
    CHECK_EQ(reap(start_child(run_short, 0)), 0);
    become_threaded();
    return passed();
}
