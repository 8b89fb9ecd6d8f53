/* A program run by execve from a second thread keeps the pid, that thread's mask and pending
 * signals, the process's pending and ignored signals, and exactly the descriptors it should. A
 * failed execve changes nothing. */
#include "scenes.h"

enum { DESCRIPTORS = 1100 };

static char *program;
static int ends[2];
static atomic_int handled;

static HANDLER(count) { handled++; }

static void list_inheritable(char *list) {
    for (int fd = 0; fd < DESCRIPTORS; fd++) list[fd] = fcntl(fd, F_GETFD) == 0 ? 'y' : 'n';
    list[DESCRIPTORS] = '\0';
}

static void check_signals(void) {
    CHECK(is_blocked(SIGUSR1) && is_blocked(SIGSYS) && is_blocked(SIGRTMIN));
    CHECK(!is_blocked(SIGHUP) && !is_blocked(SIGTERM) && !is_blocked(SIGURG));
    CHECK(is_pending(SIGUSR1) && is_pending(SIGRTMIN) && !is_pending(SIGHUP));
    CHECK(signal(SIGPIPE, SIG_IGN) == SIG_IGN && signal(SIGURG, SIG_IGN) == SIG_IGN);
}

static int after_exec(char **argv, char *descriptors) {
    siginfo_t info;
    stack_t stack;
    sigset_t set = set_of(SIGRTMIN);
    CHECK(getpid() == atoi(argv[1]) && gettid() == getpid());
    CHECK_STR(descriptors, argv[2]);
    check_signals();
    CHECK(signal(SIGUSR2, SIG_DFL) == SIG_DFL && signal(SIGSYS, SIG_DFL) == SIG_DFL);
    MUST(sigaltstack(NULL, &stack));
    CHECK_EQ(stack.ss_flags, SS_DISABLE);
    become_threaded();
    check_signals();
    CHECK_EQ(sigwaitinfo(&set, &info), SIGRTMIN);
    CHECK_EQ(info.si_value.sival_int, 42);
    return passed();
}

static void *replace(void *descriptors) {
    char pid[16], *argv[] = {program, pid, descriptors, NULL};
    snprintf(pid, sizeof pid, "%d", getpid());
    mask(SIG_UNBLOCK, SIGHUP);
    mask(SIG_BLOCK, SIGSYS);
    mask(SIG_BLOCK, SIGRTMIN);
    pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){42});
    struct errand *reader = begin(read_one, ends[0]);
    for (int round = 1; round <= 3; round++) {
        CHECK_FAILS(execv("/nonexistent/program", argv), ENOENT);
        CHECK_FAILS(execv("/dev/null", argv), EACCES);
        check_signals();
        raise(SIGUSR2);
        CHECK_EQ(handled, round);
        wander();
    }
    put_byte(ends[1], 'x');
    CHECK_EQ(finish(reader), 'x');
    begin(read_one, ends[0]);
    gather(NULL);
    execv("/proc/self/exe", argv);
    FAIL("wanted execv to succeed, got \"%m\"");
}

int main(int argc, char **argv) {
    static char descriptors[DESCRIPTORS + 1];
    if (argc == 1) {
        MUST(pipe2(ends, O_CLOEXEC));
        MUST(dup(ends[0]));
    }
    list_inheritable(descriptors);
    if (argc == 3) return after_exec(argv, descriptors);
    become_threaded();
    program = argv[0];
    signal(SIGPIPE, SIG_IGN);
    signal(SIGURG, SIG_IGN);
    handle(SIGUSR2, count, 0);
    mask(SIG_BLOCK, SIGUSR1);
    mask(SIG_BLOCK, SIGHUP);
    kill(getpid(), SIGUSR1);
    raise(SIGHUP); /* ends with this thread */
    return JOIN(START(replace, descriptors)) + 1;
}
