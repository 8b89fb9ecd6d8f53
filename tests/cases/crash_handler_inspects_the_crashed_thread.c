/* A crash handler can fork a helper and give it the crashed thread's id. The helper attaches to
 * that thread and finds its stack pointer on that thread's stack, as minidump writers do. */
#include "check.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/user.h>

static volatile uintptr_t stack_mark;

static void inspect(pid_t tid) {
    struct user_regs_struct registers;
    if (ptrace(PTRACE_ATTACH, tid, 0, 0) != 0) {
        if (errno == EPERM) skip("needs the right to attach");
        FAIL("wanted to attach to the crashed thread, got \"%m\"");
    }
    MUST(waitpid(tid, NULL, __WALL));
    MUST(ptrace(PTRACE_GETREGS, tid, 0, &registers));
    MUST(ptrace(PTRACE_DETACH, tid, 0, 0));
    CHECK_BETWEEN(stack_mark - registers.rsp, 0, 1 << 20);
    _exit(0);
}

static HANDLER(report_crash) {
    pid_t tid = gettid(), helper = MUST(fork());
    if (helper == 0) inspect(tid);
    int status = reap(helper);
    _exit(status ? status : passed());
}

static void *crash(void *argument) {
    stack_mark = (uintptr_t)__builtin_frame_address(0);
    return (void *)(long)*(volatile char *)argument;
}

int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    handle(SIGSEGV, report_crash, 0);
    JOIN(START(crash, map(4096, PROT_NONE, MAP_PRIVATE)));
    FAIL("wanted a crash, got none");
}
