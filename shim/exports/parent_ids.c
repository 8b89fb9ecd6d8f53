/* The functions in which a fork child may name a thread of its parent's, as a crash reporter does.
 * See interpose/signal/desk.h. */
#include "shim/exports/parent_ids.h"

#include "interpose/signal/desk.h"
#include "shim/exports/exports.h"
#include "shim/exports/next.h"

#include <elf.h>
#include <linux/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

/* glibc's ptrace is variadic, and passes on this many words whatever it was given. */
EXPORTED long ptrace(int request, int tid, void *where, void *data);
EXPORTED int waitpid(int pid, int *status, int options);
EXPORTED int tgkill(int pid, int tid, int signal);

static void show_registers(long request, int tid, const void *where, void *data) {
    const struct iovec *set = data;
    if (request == PTRACE_GETREGS) desk_show_registers(tid, data);
    if (request == PTRACE_GETREGSET && (uintptr_t)where == NT_PRSTATUS &&
        set->iov_len == sizeof(struct user_regs_struct))
        desk_show_registers(tid, set->iov_base);
}

long ptrace(int request, int tid, void *where, void *data) {
    FIND_NEXT(ptrace);
    long result = next(request, request ? desk_kernel_tid(tid) : tid, where, data);
    if (result == 0) show_registers(request, tid, where, data);
    return result;
}

int waitpid(int pid, int *status, int options) {
    FIND_NEXT(waitpid);
    return desk_program_tid(next(desk_kernel_tid(pid), status, options));
}

/* The thread may be the caller's own, so these ask only once the call has failed. */
int tgkill(int pid, int tid, int signal) { return (int)syscall(SYS_tgkill, pid, tid, signal); }

EXPORTED int kill(int pid, int signal) {
    FIND_NEXT(kill);
    int result = next(pid, signal);
    bool is_unknown = result < 0 && errno == ESRCH && pid >= G_TID_FIRST;
    return is_unknown ? next(desk_kernel_tid(pid), signal) : result;
}

/* Counting from 1, or 0 if the call names no thread. */
static int place_of_tid(long number) {
    switch (number) {
    case SYS_tgkill:
    case SYS_rt_tgsigqueueinfo:
    case SYS_ptrace:
    case SYS_perf_event_open: return 2;
    case SYS_kill:
    case SYS_tkill:
    case SYS_rt_sigqueueinfo:
    case SYS_wait4:
    case SYS_pidfd_open:
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
    case SYS_sched_getaffinity:
    case SYS_sched_getattr: return 1;
    default: return 0;
    }
}

bool parent_ids_may_concern(long number, long a, long b) {
    int place = place_of_tid(number);
    return place && (int)(place == 1 ? a : b) >= G_TID_FIRST;
}

long parent_ids_call(raw_call *next, long number, long a, long b, long c, long d, long e, long f) {
    long result = next(number, a, b, c, d, e, f), *id = place_of_tid(number) == 1 ? &a : &b;
    int tid = (int)*id;
    if (result >= 0 || (errno != ESRCH && errno != ECHILD) || (*id = desk_kernel_tid(tid)) == tid)
        return result;
    result = next(number, a, b, c, d, e, f);
    if (number == SYS_ptrace && result == 0) show_registers(a, tid, (void *)c, (void *)d);
    return number == SYS_wait4 && result == *id ? tid : result;
}
