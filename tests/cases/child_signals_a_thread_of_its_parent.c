/* A fork child can signal one thread of its parent's by that thread's id, whether the thread waits,
 * computes or is held up in the kernel. The id of a thread that has ended is refused. */
#include "scenes.h"
#include <sys/sem.h>

static atomic_int taker, semaphores = -1;

static HANDLER(note) { taker = gettid(); }

static long wait_for_signal(long spins) {
    if (spins) SPIN_UNTIL(taker);
    AWAIT(taker);
    return atomic_exchange(&taker, 0) == gettid();
}

/* No handler's return restarts this call. */
static long wait_in_kernel(long unused UNUSED) {
    semaphores = MUST(semget(IPC_PRIVATE, 1, 0600));
    struct timespec patience = span(PATIENCE_MS / 2);
    long outcome = OUTCOME(semtimedop(semaphores, &(struct sembuf){0, -1, 0}, 1, &patience));
    MUST(semctl(atomic_exchange(&semaphores, -1), 0, IPC_RMID));
    return outcome == -EINTR && atomic_exchange(&taker, 0) == gettid();
}

static int send_from_child(int tid, bool is_raw) {
    pid_t parent = getpid(), child = MUST(fork());
    if (child) return reap(child);
    long result = is_raw ? syscall(SYS_tgkill, parent, tid, SIGUSR1) : tgkill(parent, tid, SIGUSR1);
    _exit(result == 0 ? 0 : errno);
}

int main(void) {
    handle(SIGUSR1, note, SA_RESTART);
    int tid = 0;
    for (int way = 0; way < 4; way++) {
        struct errand *target = begin(wait_for_signal, way % 2);
        CHECK_EQ(send_from_child(tid = target->tid, way / 2), 0);
        CHECK_EQ(finish(target), true);
    }
    for (int round = 0; round < 10; round++) {
        struct errand *target = begin(wait_in_kernel, 0);
        AWAIT(semaphores >= 0 && semctl(semaphores, 0, GETNCNT) == 1);
        CHECK_EQ(send_from_child(target->tid, false), 0);
        CHECK_EQ(finish(target), true);
    }
    AWAIT(send_from_child(tid, false) == ESRCH);
    return passed();
}
