/* A vfork child may wait for a lock that a thread holds, and a thread for one that the child holds,
 * as when both call malloc. */
#include "scenes.h"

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
    return passed();
}
