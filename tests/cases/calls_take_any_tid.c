/* Every call that takes a pid accepts the tid of any thread, and fails with ESRCH once that thread
 * has ended. */
#include "scenes.h"
#include <linux/capability.h>
#include <linux/kcmp.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum { CALLS = 14, IO_THREAD = 1 };

/* On old kernels the level beside it changes when a thread first reads the disk. */
static long io_class(pid_t tid) {
    long priority = syscall(SYS_ioprio_get, IO_THREAD, tid);
    return priority < 0 ? priority : priority >> 13;
}

static long ask(int which, pid_t tid) {
    static char out[1024];
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, tid};
    struct iovec from = {&which, sizeof which}, to = {out, sizeof which};
    switch (which) {
    case 0: return getpgid(tid);
    case 1: return getsid(tid);
    case 2: return prlimit(tid, RLIMIT_NOFILE, NULL, (void *)out);
    case 3: return syscall(SYS_capget, &header, out);
    case 4: return process_vm_readv(tid, &to, 1, &from, 1, 0);
    case 5: return syscall(SYS_kcmp, tid, gettid(), KCMP_VM, 0, 0);
    case 6: return sched_getaffinity(tid, sizeof out, (void *)out);
    case 7: return sched_getparam(tid, (void *)out);
    case 8: return sched_rr_get_interval(tid, (void *)out);
    case 9: return syscall(SYS_sched_getattr, tid, out, 48, 0);
    case 10: return syscall(SYS_getpriority, PRIO_PROCESS, tid);
    case 11: return io_class(tid);
    case 12: return setpriority(PRIO_PROCESS, tid, getpriority(PRIO_PROCESS, 0));
    default: return ptrace(PTRACE_SEIZE, tid, 0, 0);
    }
}

static long wanted[CALLS];

static void check_answers(pid_t tid) {
    for (int which = 0; which < CALLS; which++) {
        long got = OUTCOME(ask(which, tid));
        if (got != wanted[which]) FAIL("call %d: wanted %ld, got %ld", which, wanted[which], got);
    }
}

static long ask_about_self(long fd) {
    check_answers(gettid());
    check_answers(getpid());
    return read_one(fd);
}

int main(void) {
    int ends[2];
    MUST(pipe(ends));
    for (int which = 0; which < CALLS; which++) wanted[which] = OUTCOME(ask(which, getpid()));
    struct errand *other = begin(ask_about_self, ends[0]);
    pid_t tid = other->tid;
    check_answers(tid);
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, tid};
    CHECK_FAILS(syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){{0}}), EPERM);
    put_byte(ends[1], 'x');
    finish(other);

    AWAIT(OUTCOME(getpgid(tid)) == -ESRCH);
    for (int which = 0; which < CALLS; which++) {
        long got = OUTCOME(ask(which, tid));
        if (wanted[which] >= 0 && got != -ESRCH) FAIL("call %d: wanted ESRCH, got %ld", which, got);
    }
    return passed();
}
