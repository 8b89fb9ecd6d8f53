/* The thread must go on whatever happens to us, so:
 *
 * - It is seized, not attached: no SIGSTOP is sent, and the kernel resumes it if we die.
 * - Its stop is never reaped. A signal that it stopped with stays on record, and is delivered even
 *   if we die before passing it on.
 * - The tracer is a thread made for the purpose. PTRACE_DETACH works only on a stopped thread; one
 *   that has gone to sleep on a hung disk is released by its tracer's exit. */
#include "target/interrupt.h"

#include "target/kernel_thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#define PATIENCE (100 * MILLISECOND)

enum { KERNEL_ERESTARTNOHAND = 514 };

struct request {
    const struct process *process;
    pid_t tid;
    const struct while_stopped *step;
    struct interruption *result;
};

/* SIGCHLD announces the stop. Every thread of ours blocks it meanwhile, so it stays pending. */
static bool await_stop(pid_t tid, siginfo_t *stop) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (int64_t end = monotonic_now() + PATIENCE; monotonic_now() < end;) {
        stop->si_pid = 0;
        if (waitid(P_PID, (id_t)tid, stop, WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0) break;
        if (stop->si_pid) return true;
        sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = MILLISECOND});
    }
    return false;
}

/* These fail with EINTR after any stop (signal(7)), having done nothing. */
static bool fails_when_stopped(long call) {
    static const long calls[] = {
        SYS_epoll_wait, SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,
        SYS_connect,    SYS_read,         SYS_readv,          SYS_recvfrom,        SYS_recvmsg,
        SYS_recvmmsg,   SYS_write,        SYS_writev,         SYS_sendto,          SYS_sendmsg,
        SYS_sendmmsg};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i] == call) return true;
    return false;
}

/* The thread may have entered such a call since it was seen running. The kernel is told to restart
 * it, unless a handler runs, which would have interrupted it anyway. */
static void undo_eintr(pid_t tid, const struct user_regs_struct *r) {
    if ((long)r->rax == -EINTR && fails_when_stopped((long)r->orig_rax))
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), -(long)KERNEL_ERESTARTNOHAND);
}

struct barrow_registers registers_of(const struct user_regs_struct *r) {
    return (struct barrow_registers){.arg = {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9},
                                     .rax = r->rax,
                                     .rbx = r->rbx,
                                     .rbp = r->rbp,
                                     .r12 = r->r12,
                                     .r13 = r->r13,
                                     .r14 = r->r14,
                                     .r15 = r->r15,
                                     .rcx = r->rcx,
                                     .r11 = r->r11,
                                     .rip = r->rip,
                                     .rsp = r->rsp};
}

static void *trace(void *argument) {
    const struct request *request = argument;
    struct interruption *result = request->result;
    pid_t tid = request->tid;
    siginfo_t stop;
    struct user_regs_struct r;
    if (ptrace(PTRACE_SEIZE, tid, 0L, 0L) != 0 || ptrace(PTRACE_INTERRUPT, tid, 0L, 0L) != 0 ||
        !await_stop(tid, &stop) || ptrace(PTRACE_GETREGS, tid, 0L, &r) != 0)
        return NULL;
    undo_eintr(tid, &r);
    result->registers = registers_of(&r);
    bool useful = !request->step || request->step->call(request->step->context, result);
    if (useful)
        result->stack_size = process_read_some(request->process, result->registers.rsp,
                                               result->stack, sizeof result->stack);
    bool is_signal = stop.si_status >> 8 == 0;
    ptrace(PTRACE_DETACH, tid, 0L, is_signal ? (long)stop.si_status : 0L);
    return useful ? result : NULL;
}

static int64_t time_left = SECOND;

void interrupt_allow(int64_t time) { time_left = time; }

const struct interruption *interrupt_thread(const struct process *process, pid_t tid,
                                            const struct while_stopped *step) {
    static struct interruption interruption;
    if (process->core) {
        struct kernel_call call;
        if (!kernel_thread_call(process, tid, &call)) return NULL;
        interruption.registers = call.registers;
        return !step || step->call(step->context, &interruption) ? &interruption : NULL;
    }
    if (time_left <= 0) return NULL;
    time_left += monotonic_now();
    struct request request = {process, tid, step, &interruption};
    void *result = NULL;
    pthread_t tracer;
    /* Nor may Ctrl-Z suspend us while the thread is stopped. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (pthread_create(&tracer, NULL, trace, &request) == 0) pthread_join(tracer, &result);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    time_left -= monotonic_now();
    return result;
}
