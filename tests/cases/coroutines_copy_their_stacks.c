/* Coroutines that take turns on one stack, which is copied out and overwritten between turns, keep
 * their locals and masks across blocking calls and handlers, and end through uc_link. */
#include "scenes.h"
#include <ucontext.h>

enum { STACK = 1 << 16, EACH = 4, ROUNDS = 5 };

static __thread ucontext_t home, contexts[EACH];
static __thread volatile int handled, ended;

static HANDLER(count) { handled++; }

static NOINLINE long descend(int id, int depth) {
    volatile long mine = id * 100 + depth;
    if (depth) return descend(id, depth - 1) + mine;
    for (int round = 0; round < ROUNDS; round++) {
        wander();
        raise(SIGUSR1);
        swapcontext(&contexts[id], &home);
        for (int other = 0; other < EACH; other++)
            CHECK_EQ(is_blocked(SIGRTMIN + other), other == id);
    }
    return mine;
}

static void coroutine(int id) {
    mask(SIG_BLOCK, SIGRTMIN + id);
    CHECK_EQ(descend(id, 10), id * 1100 + 55);
    ended++;
}

static NOINLINE void take_turn(int id, char *stack, bool first) {
    if (first) {
        getcontext(&contexts[id]);
        contexts[id].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
        contexts[id].uc_link = &home;
        makecontext(&contexts[id], (void (*)(void))coroutine, 1, id);
    }
    swapcontext(&home, &contexts[id]);
}

static void *run(void *argument UNUSED) {
    char *stack = malloc(STACK), (*saved)[STACK] = calloc(EACH, STACK);
    for (int i = 0; i < (ROUNDS + 1) * EACH; i++) {
        memcpy(stack, saved[i % EACH], STACK);
        take_turn(i % EACH, stack, i < EACH);
        memcpy(saved[i % EACH], stack, STACK);
        memset(stack, 0xff, STACK);
        CHECK(!is_blocked(SIGRTMIN + i % EACH));
        usleep(100);
    }
    CHECK(handled == ROUNDS * EACH && ended == EACH);
    return NULL;
}

int main(void) {
    pthread_t threads[CROWD];
    handle(SIGUSR1, count, 0);
    START_ALL(threads, run);
    JOIN_ALL(threads);
    return passed();
}
