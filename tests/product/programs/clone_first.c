/* clone_first THREADS: makes a kernel thread behind glibc's back, then holds THREADS ordinary
 * ones and prints the number of kernel threads. */
#include "gathering.h"
#include <sched.h>

enum { STACK_SIZE = 64 * 1024 };

/* It shares its creator's TLS, so it keeps to a call that does not use any. */
static int stay(void *argument UNUSED) {
    for (;;) syscall(SYS_pause);
    return 0;
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    char *stack = map(STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    int sharing = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    MUST(clone(stay, stack + STACK_SIZE, sharing, NULL));
    gather(atol(argv[1]));
    printf("%ld\n", kernel_threads());
}
