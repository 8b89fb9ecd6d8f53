/* Coroutines on 4 KiB stacks with no guard page can block and be preempted with half the stack
 * used, and nothing is written below them. A blocking call holds up the thread's other coroutines.
 */
#include "scenes.h"
#include <ucontext.h>

enum { MARGIN = 4 * PAGE, PAINT = 0x5a, ROUNDS = 3, EACH = 2 };

static atomic_int arrived;
static __thread ucontext_t home, coroutines[EACH];
static __thread int turn, ends[2];
static __thread bool intact;

/* Called once on the ordinary stack first, since lazy binding needs kilobytes. */
static NOINLINE void make_calls(int goal) {
    char byte = 'x';
    struct timespec length = {0, 300000};
    intact &= syscall(SYS_nanosleep, &length, NULL) == 0;
    intact &= syscall(SYS_poll, &(struct pollfd){ends[0], POLLIN, 0}, 1, 1) == 0;
    intact &= syscall(SYS_write, ends[1], &byte, 1) == 1;
    intact &= syscall(SYS_read, ends[0], &byte, 1) == 1;
    if (goal) arrived++;
    while (arrived < goal) __builtin_ia32_pause();
}

static void coroutine(int id) {
    volatile char used[2048];
    for (int i = 0; i < COUNT(used); i++) used[i] = id;
    for (int round = 0;; round++) {
        make_calls(id == 0 ? (round + 1) * CROWD : 0);
        intact &= turn++ == round * EACH + id;
        for (int i = 0; i < COUNT(used); i++) intact &= used[i] == id;
        swapcontext(&coroutines[id], &home);
    }
}

static NOINLINE char *prepare(int id) {
    getcontext(&coroutines[id]);
    char *memory = memset(malloc(MARGIN + PAGE), PAINT, MARGIN + PAGE);
    coroutines[id].uc_stack = (stack_t){.ss_sp = memory + MARGIN, .ss_size = PAGE};
    makecontext(&coroutines[id], (void (*)(void))coroutine, 1, id);
    return memory;
}

static NOINLINE void resume(int id) { swapcontext(&home, &coroutines[id]); }

static void *run(void *argument UNUSED) {
    char *memory[EACH];
    intact = true;
    MUST(pipe(ends));
    make_calls(0);
    for (int id = 0; id < EACH; id++) memory[id] = prepare(id);
    for (int i = 0; i < ROUNDS * EACH; i++) {
        resume(i % EACH);
        CHECK_EQ(turn, i + 1);
    }
    CHECK(intact);
    for (int id = 0; id < EACH; id++)
        for (int i = 0; i < MARGIN; i++) CHECK_EQ(memory[id][i], PAINT);
    return NULL;
}

int main(void) {
    pthread_t threads[CROWD];
    START_ALL(threads, run);
    JOIN_ALL(threads);
    return passed();
}
