/* The thread is stopped in a call that the kernel is about to restart. It makes ours from the same
 * instruction, and then gets its registers back, so that the restart happens after all. No memory
 * is written, and none of the program's code runs meanwhile.
 *
 * It must not be left between those steps. So they are taken by a process apart, which neither a
 * signal to this command nor one to its group can end. */
#include "doctor/question.h"

#include "target/interrupt.h"
#include "target/kernel_thread.h"
#include "target/proc.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NO_ANSWER = 255, CALL_INSTRUCTION = 0x050f, CALL_INSTRUCTION_SIZE = 2 };
enum { FIRST_RESTART = 512, LAST_RESTART = 516 }; /* the kernel's own errnos */
enum { AT_CALL = SIGTRAP | 0x80, INTERRUPTED = SIGTRAP | PTRACE_EVENT_STOP << 8 };

/* In order of preference: the last few begin their timeouts again. */
static const long calm_calls[] = {SYS_futex, SYS_clock_nanosleep, SYS_nanosleep,  SYS_pause,
                                  SYS_poll,  SYS_select,          SYS_pselect6,   SYS_ppoll,
                                  SYS_wait4, SYS_rt_sigsuspend,   SYS_accept,     SYS_accept4,
                                  SYS_read,  SYS_rt_sigtimedwait, SYS_epoll_wait, SYS_epoll_pwait};

pid_t question_find_sleeper(const struct process *process) {
    int *tids;
    size_t count, best = COUNT_OF(calm_calls);
    pid_t found = 0;
    process_list_threads(process, &tids, &count);
    for (size_t i = 0; i < count && best > 0; i++) {
        struct kernel_call call;
        struct kernel_stat stat;
        if (!kernel_thread_call(process, tids[i], &call) || call.running ||
            !kernel_thread_stat(process, tids[i], &stat) || stat.state != 'S')
            continue;
        for (size_t rank = 0; rank < best; rank++)
            if (calm_calls[rank] == call.number) best = rank, found = tids[i];
    }
    free(tids);
    return found;
}

struct question {
    pid_t tid;
    int option;
    size_t filters_tried;
    int answer;
};

/* Lets the thread go on to its next stop, and gives the kind of that, or 0. */
static int resume(pid_t tid, int how) {
    int status = 0;
    if (ptrace(how, tid, 0L, 0L) != 0 || waitpid(tid, &status, __WALL) != tid) return 0;
    return WIFSTOPPED(status) ? status >> 8 : 0;
}

static bool may_ask(const struct question *question, const struct user_regs_struct *registers) {
    static char text[64 << 10];
    siginfo_t stop;
    long restart = -(long)registers->rax;
    return ptrace(PTRACE_GETSIGINFO, question->tid, 0L, &stop) == 0 &&
           stop.si_code == INTERRUPTED && (long)registers->orig_rax >= 0 &&
           restart >= FIRST_RESTART && restart <= LAST_RESTART &&
           (uint16_t)ptrace(PTRACE_PEEKTEXT, question->tid, registers->rip - CALL_INSTRUCTION_SIZE,
                            0L) == CALL_INSTRUCTION &&
           proc_read(question->tid, "status", text, sizeof text) > 0 &&
           proc_labelled_number(text, "Seccomp_filters:") <= (long)question->filters_tried;
}

static bool ask(void *context, struct interruption *unused) {
    (void)unused;
    struct question *question = context;
    pid_t tid = question->tid;
    struct user_regs_struct own, ours;
    if (ptrace(PTRACE_GETREGS, tid, 0L, &own) != 0 || !may_ask(question, &own) ||
        ptrace(PTRACE_SETOPTIONS, tid, 0L, (long)PTRACE_O_TRACESYSGOOD) != 0)
        return false;
    ours = own;
    ours.rip -= CALL_INSTRUCTION_SIZE;
    ours.orig_rax = ~0ULL;
    ours.rax = SYS_prctl;
    ours.rdi = (unsigned)question->option;
    ours.rsi = ours.rdx = ours.r10 = ours.r8 = 0;
    if (ptrace(PTRACE_SETREGS, tid, 0L, &ours) != 0) return false;

    int stop = resume(tid, PTRACE_SYSCALL);
    if (stop == AT_CALL) stop = resume(tid, PTRACE_SYSCALL);
    if (stop == AT_CALL) {
        if (ptrace(PTRACE_GETREGS, tid, 0L, &ours) == 0 && ours.rax < NO_ANSWER)
            question->answer = (int)ours.rax;
        /* Only from a stop for a signal does the kernel go on to restart a call. */
        ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
        stop = resume(tid, PTRACE_CONT);
    }
    ptrace(PTRACE_SETREGS, tid, 0L, &own);
    /* A signal of the program's has come first, and interrupts the program's own call. */
    if (stop > 0 && stop < NSIG) ptrace(PTRACE_DETACH, tid, 0L, (long)stop);
    return false;
}

long question_ask_prctl(const struct process *process, pid_t tid, int option,
                        size_t filters_tried) {
    int status = 0;
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        struct question question = {tid, option, filters_tried, NO_ANSWER};
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        if (setsid() > 0) interrupt_thread(process, tid, &(struct while_stopped){ask, &question});
        _exit(question.answer);
    }
    bool ended = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    return ended && WEXITSTATUS(status) != NO_ANSWER ? WEXITSTATUS(status) : -1;
}
