/* A process's first thread can be started from a small stack, be it a coroutine's or a signal
 * handler's, and nothing is written below that stack. */
#include "scenes.h"

enum { MARGIN = 16 * PAGE, PAINT = 0x5a };

static pthread_t thread;
static int error = -1;

static void start(void) { error = pthread_create(&thread, NULL, do_nothing, NULL); }

static HANDLER(start_in_handler) { start(); }

/* As Boost.Context does: makecontext would show that there is a coroutine. */
static NOINLINE void on_coroutine_stack(char *stack, size_t size) {
    void (*function)(void) = start;
    __asm__ volatile("xchg %%rbx, %%rsp; call *%%rax; xchg %%rbx, %%rsp"
                     : "+a"(function)
                     : "b"(stack + size)
                     : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
}

static void on_signal_stack(char *stack, size_t size) {
    MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = size}, NULL));
    handle(SIGUSR1, start_in_handler, SA_ONSTACK);
    MUST(raise(SIGUSR1));
    CHECK(!is_blocked(SIGUSR1));
    stack_t now;
    MUST(sigaltstack(NULL, &now));
    CHECK(now.ss_sp == stack && now.ss_flags == 0);
}

static void check_in_child(void (*run)(char *, size_t), size_t size) {
    pid_t child = MUST(fork());
    if (child) {
        CHECK_EQ(reap(child), 0);
        return;
    }
    char *memory = memset(map(MARGIN + size, PROT_READ | PROT_WRITE, MAP_PRIVATE), PAINT, MARGIN);
    run(memory + MARGIN, size);
    CHECK_EQ(error, 0);
    JOIN(thread);
    for (int i = 0; i < MARGIN; i++) CHECK_EQ(memory[i], PAINT);
    _exit(0);
}

int main(void) {
    size_t vectors = sysconf(_SC_MINSIGSTKSZ) / 64 * 64; /* which lazy binding saves too */
    check_in_child(on_coroutine_stack, PAGE + vectors);
    check_in_child(on_signal_stack, PAGE + 2 * vectors);
    return passed();
}
