/* The thread that attached to a child remains its tracer however often it waits, and other threads
 * are refused. So does the thread that forked a child which asks to be traced. */
#include "scenes.h"
#include <sys/ptrace.h>

static volatile long value = 1;

static long peek(long child) { return ptrace(PTRACE_PEEKDATA, child, &value, NULL); }

static long trace(long attaches) {
    int status;
    pid_t child = MUST(fork());
    if (child == 0) {
        if (!attaches && (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0 || raise(SIGSTOP))) _exit(77);
        AWAIT(value != 1);
        _exit(value);
    }
    if (attaches && ptrace(PTRACE_ATTACH, child, 0, 0) != 0) kill(child, SIGKILL);
    CHECK_EQ(waitpid(child, &status, 0), child);
    if (!WIFSTOPPED(status)) skip("may not trace");
    dismiss(gather(NULL));
    for (int round = 0; round < 30; round++) {
        wander();
        CHECK_EQ(peek(child), 1);
    }
    CHECK_EQ(finish(begin(peek, child)), -ESRCH);
    MUST(ptrace(PTRACE_POKEDATA, child, &value, 9L));
    MUST(ptrace(PTRACE_DETACH, child, 0, 0));
    return reap(child);
}

int main(void) {
    struct bystanders *others = gather(NULL);
    CHECK_EQ(finish(begin(trace, true)), 9);
    CHECK_EQ(finish(begin(trace, false)), 9);
    dismiss(others);
    return passed();
}
