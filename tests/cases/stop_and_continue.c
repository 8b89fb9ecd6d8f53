/* A stop signal stops every thread, whichever it was sent to, and the parent sees which signal it
 * was. After SIGCONT reads, sleeps and polls go on undisturbed. Generating SIGCONT discards pending
 * stop signals, and the reverse. */
#include "scenes.h"

static atomic_long *progress;
static int orders[2], replies[2];

static void *advance(void *argument UNUSED) {
    for (;; ++*progress) CHECK_EQ(usleep(300), 0);
    return NULL;
}

static long poll_orders(long unused UNUSED) {
    return poll(&(struct pollfd){orders[0], 0, 0}, 1, -1);
}

static void serve(long unused UNUSED) {
    MUST(setpgid(0, 0)); /* an orphaned group would ignore SIGTSTP */
    signal(SIGTSTP, SIG_DFL);
    close(orders[1]);
    pthread_t worker = START(advance, 0);
    struct errand *poller = begin(poll_orders, 0);
    put_byte(replies[1], 'r');
    for (long number; (number = MUST(read_one(orders[0])));) pthread_kill(worker, number);
    CHECK_EQ(finish(poller), 1);
}

static void check_stopped_by(pid_t child, int number) {
    int status;
    CHECK_EQ(waitpid(child, &status, WUNTRACED), child);
    CHECK(WIFSTOPPED(status));
    CHECK_EQ(WSTOPSIG(status), number);
    long before = *progress;
    sleep_ms(20);
    CHECK_EQ(*progress, before);
    MUST(kill(child, SIGCONT));
    CHECK_EQ(waitpid(child, &status, WCONTINUED), child);
    CHECK(WIFCONTINUED(status));
    AWAIT(*progress > before + 2);
}

int main(void) {
    become_threaded();
    progress = map(PAGE, PROT_READ | PROT_WRITE, MAP_SHARED);
    MUST(pipe(orders));
    MUST(pipe(replies));
    pid_t child = start_child(serve, 0);
    close(replies[1]);
    get_byte(replies[0]);
    int stops[] = {SIGSTOP, SIGTSTP};
    for (int i = 0; i < COUNT(stops); i++) {
        MUST(kill(child, stops[i]));
        check_stopped_by(child, stops[i]);
        put_byte(orders[1], stops[i]);
        check_stopped_by(child, stops[i]);
    }
    close(orders[1]);
    CHECK_EQ(reap(child), 0);

    mask(SIG_BLOCK, SIGTSTP);
    mask(SIG_BLOCK, SIGCONT);
    raise(SIGTSTP);
    kill(getpid(), SIGCONT);
    CHECK(!is_pending(SIGTSTP) && is_pending(SIGCONT));
    raise(SIGTSTP);
    CHECK(is_pending(SIGTSTP) && !is_pending(SIGCONT));
    return passed();
}
