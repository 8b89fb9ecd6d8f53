/* Many threads each wait for a child, while another child is left unreaped. Each wait ends with its
 * child's status, a stop, ECHILD or EINTR. */
#include "scenes.h"

enum { WAITERS = 40 };

static int gate[2];
static atomic_int started;

static pid_t start_at_gate(int status) {
    pid_t child = MUST(fork());
    if (child) return child;
    close(gate[1]);
    _exit(read(gate[0], &(char){0}, 1) >= 0 ? status : -1);
}

static void *await_own(void *index) {
    siginfo_t info;
    pid_t child = start_at_gate((int)(long)index);
    started++;
    if ((long)index % 2) return (void *)(long)(reap(child) == (long)index);
    MUST(waitid(P_PID, child, &info, WEXITED));
    return (void *)(long)(info.si_pid == child && info.si_status == (long)index);
}

static long await_end(long child) { return waitpid((pid_t)child, NULL, 0); }

static long await_stop(long child) {
    int status;
    return waitpid((pid_t)child, &status, WUNTRACED) == child && WIFSTOPPED(status);
}

static HANDLER(do_little) {}

static void check_rivals(void) {
    pid_t child = start_at_gate(0);
    struct errand *one = begin(await_end, child), *other = begin(await_end, child);
    CHECK_EQ(interrupt(begin(await_end, child), SIGUSR1), -EINTR);
    struct errand *stop = begin(await_stop, child);
    MUST(kill(child, SIGSTOP));
    CHECK_EQ(finish(stop), true);
    MUST(kill(child, SIGKILL));
    CHECK_EQ(finish(one) + finish(other), child - ECHILD);
}

static void check_ignored(void) {
    struct errand *waiter = begin(await_end, start_at_gate(0));
    signal(SIGCHLD, SIG_IGN);
    put_byte(gate[1], 'x');
    CHECK_EQ(finish(waiter), -ECHILD);
    signal(SIGCHLD, SIG_DFL);
}

int main(void) {
    pthread_t threads[WAITERS];
    handle(SIGUSR1, do_little, 0);
    MUST(pipe(gate));
    check_rivals();
    check_ignored();
    pid_t zombie = MUST(fork());
    if (!zombie) _exit(0);
    START_ALL(threads, await_own);
    AWAIT(started == WAITERS);
    settle();
    close(gate[1]);
    CHECK_EQ(JOIN_ALL(threads), WAITERS);
    CHECK_EQ(reap(zombie), 0);
    return passed();
}
