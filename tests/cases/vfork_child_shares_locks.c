/* A vfork child may wait for a lock that a thread holds, and a thread for one that the child holds,
 * as when both call malloc. A child that goes on sharing the memory wakes threads, and they it. */
#include "scenes.h"
#include <sched.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool thread_has_it, child_has_it;

static void hold_for_a_while(atomic_bool *flag) {
    pthread_mutex_lock(&mutex);
    *flag = true;
    settle();
    pthread_mutex_unlock(&mutex);
}

static void *hold_twice(void *unused) {
    hold_for_a_while(&thread_has_it);
    AWAIT(child_has_it);
    hold_for_a_while(&thread_has_it);
    return unused;
}

static atomic_int first, second;

static long wait_for(long word) {
    while (!*(atomic_int *)word) futex((void *)word, FUTEX_WAIT_PRIVATE, 0, 0, NULL, 0);
    return 0;
}

static void announce(atomic_int *word) {
    *word = 1;
    futex(word, FUTEX_WAKE_PRIVATE, INT32_MAX, 0, NULL, 0);
}

static int wake_then_wait(void *unused UNUSED) {
    announce(&first);
    return wait_for((long)&second);
}

static void check_lasting_child(void) {
    static _Alignas(16) char stack[64 << 10];
    struct errand *early = begin(wait_for, (long)&first), *late = begin(wait_for, (long)&second);
    pid_t child = MUST(clone(wake_then_wait, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL));
    finish(early);
    settle();
    announce(&second);
    finish(late);
    AWAIT(waitpid(child, NULL, WNOHANG) == child);
}

int main(void) {
    pthread_t thread = START(hold_twice, 0);
    AWAIT(thread_has_it);
    /* NOLINTBEGIN(clang-analyzer-unix.Vfork,clang-analyzer-security.insecureAPI.vfork) */
    pid_t child = vfork();
    if (child == 0) {
        hold_for_a_while(&child_has_it);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-unix.Vfork,clang-analyzer-security.insecureAPI.vfork) */
    CHECK_EQ(reap(child), 0);
    JOIN(thread);
    check_lasting_child();
    return passed();
}
