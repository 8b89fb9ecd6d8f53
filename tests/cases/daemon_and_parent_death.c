/* A threaded program can call daemon() and start threads again. PR_SET_PDEATHSIG reads back in the
 * thread that set it, and signals it when the parent process ends, not while the parent waits. */
#include "scenes.h"

static int report[2], orders[2];

static void detach(long unused UNUSED) {
    MUST(daemon(1, 1));
    CHECK_EQ(getsid(0), getpid());
    dismiss(gather(NULL));
    put_byte(report[1], 'd');
}

static void await_orphaning(long unused UNUSED) {
    int number;
    sigset_t set = set_of(SIGUSR1);
    mask(SIG_BLOCK, SIGUSR1);
    struct bystanders *others = gather(NULL);
    MUST(prctl(PR_SET_PDEATHSIG, SIGUSR1));
    for (int round = 0; round < 20; round++) {
        wander();
        MUST(prctl(PR_GET_PDEATHSIG, &number));
        CHECK_EQ(number, SIGUSR1);
    }
    dismiss(others);
    CHECK(!is_pending(SIGUSR1));
    put_byte(orders[1], 'e');
    CHECK_EQ(sigtimedwait(&set, NULL, &(struct timespec){PATIENCE_MS / 1000, 0}), SIGUSR1);
    put_byte(report[1], 'o');
}

static void be_parent(long unused UNUSED) {
    MUST(pipe(orders));
    start_child(await_orphaning, 0);
    close(orders[1]);
    dismiss(gather(NULL));
    get_byte(orders[0]);
}

static void check_descendant(void (*child)(long), char wanted) {
    int status;
    MUST(pipe(report));
    pid_t pid = start_child(child, 0);
    close(report[1]);
    CHECK_EQ(reap(pid), 0);
    CHECK_EQ(get_byte(report[0]), wanted);
    MUST(wait(&status));
    CHECK_EQ(status, 0);
}

int main(void) {
    become_threaded();
    MUST(prctl(PR_SET_CHILD_SUBREAPER, 1));
    check_descendant(detach, 'd');
    check_descendant(be_parent, 'o');
    return passed();
}
