/* An alternate stack is not inherited by a new thread, cannot be changed while in use, holds nested
 * handlers, and survives a handler that sleeps. SS_AUTODISARM clears it for the handler's duration.
 */
#include "scenes.h"

enum { SIZE = 1 << 16, AUTODISARM = INT32_MIN };

static __thread char *base;
static __thread int flags;
static __thread volatile int calls;

static int current_flags(void) {
    stack_t stack;
    MUST(sigaltstack(NULL, &stack));
    return stack.ss_flags;
}

static HANDLER(on_stack) {
    volatile long mine = (long)base + number;
    stack_t *saved = &((ucontext_t *)context)->uc_stack;
    CHECK_BETWEEN((char *)&mine - base, 0, SIZE);
    CHECK_EQ(current_flags(), flags ? SS_DISABLE : SS_ONSTACK);
    if (!flags) CHECK_FAILS(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL), EPERM);
    if (number == SIGUSR1) {
        CHECK(saved->ss_sp == base && saved->ss_size == SIZE);
        raise(SIGUSR2);
    }
    wander();
    CHECK_EQ(mine, (long)base + number);
    calls++;
}

static HANDLER(off_stack) {
    char *frame = __builtin_frame_address(0);
    CHECK(frame < base || frame > base + SIZE);
    calls++;
}

static void *use_stack(void *argument) {
    CHECK_EQ(current_flags(), SS_DISABLE);
    base = map(SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    flags = (long)argument % 2 ? AUTODISARM : 0;
    CHECK_FAILS(sigaltstack(&(stack_t){base, 0, 100}, NULL), ENOMEM);
    CHECK_FAILS(sigaltstack(&(stack_t){base, 64, SIZE}, NULL), EINVAL);
    MUST(sigaltstack(&(stack_t){base, flags, SIZE}, NULL));
    for (int round = 0; round < 10; round++) {
        raise(SIGUSR1);
        raise(SIGHUP);
        CHECK_EQ(current_flags(), flags);
    }
    CHECK_EQ(calls, 30);
    return NULL;
}

int main(void) {
    pthread_t threads[CROWD];
    handle(SIGUSR1, on_stack, SA_ONSTACK);
    handle(SIGUSR2, on_stack, SA_ONSTACK);
    handle(SIGHUP, off_stack, 0);
    become_threaded();
    MUST(sigaltstack(&(stack_t){malloc(SIZE), 0, SIZE}, NULL));
    START_ALL(threads, use_stack);
    JOIN_ALL(threads);
    return passed();
}
