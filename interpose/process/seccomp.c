#include "interpose/task/filter.h"

#include "interpose/fd/fd.h"
#include "interpose/memory/shared_memory.h"
#include "interpose/process/process.h"
#include "interpose/state/state.h"
#include "interpose/task/request.h"
#include "runtime/base/pool.h"

#include <sys/prctl.h>

enum { CODE_SECCOMP = 1, HIGHEST_ERRNO = 4095, MOST_SWEEPS = 500 };

#define SWEEP_PAUSE (2 * MILLISECOND)

/* Orders the filters that are installed on every thread. */
static struct lock installing PER_PROCESS;

static siginfo_t describe_refusal(struct thread *t) {
    siginfo_t info = {
        .si_signo = SIGSYS, .si_code = CODE_SECCOMP, .si_errno = (int)t->call.progress};
    info.si_call_addr = (void *)registers_pc(registers_of(t));
    info.si_syscall = (int)number_of(t);
    info.si_arch = AUDIT_ARCH_OWN;
    return info;
}

static long fail(struct thread *t) { return -MIN(t->call.progress, HIGHEST_ERRNO); }

static long trap(struct thread *t) {
    siginfo_t info = describe_refusal(t);
    signal_force(t, &info);
    return CALL_JUMPED; /* the handler sees the call's number as its result */
}

static long kill_process(struct thread *t) {
    siginfo_t info = describe_refusal(t);
    if (t->filter->strict) sys(SYS_tgkill, runtime.pid, m_self()->tid, SIGKILL);
    signal_kill_process(t, &info);
}

static long kill_thread(struct thread *t) {
    if (gs_count() == 1) return kill_process(t);
    t->call.handler = call_exit;
    return call_exit(t);
}

static int32_t rank_of(uint32_t verdict) { return (int32_t)(verdict & SECCOMP_RET_ACTION_FULL); }

APART void seccomp_judge(struct thread *t) {
    if (number_of(t) == SYS_barrow_request) return;
    struct seccomp_data call = {.nr = (int)number_of(t),
                                .arch = AUDIT_ARCH_OWN,
                                .instruction_pointer = registers_pc(registers_of(t))};
    memcpy(call.args, arguments_of(t), sizeof call.args);
    uint32_t verdict = SECCOMP_RET_ALLOW;
    for (const struct filter *filter = t->filter; filter; filter = filter->earlier) {
        uint32_t own = filter_run(filter, &call);
        if (rank_of(own) < rank_of(verdict)) verdict = own;
    }
    switch (verdict & SECCOMP_RET_ACTION_FULL) {
    case SECCOMP_RET_ALLOW:
    case SECCOMP_RET_LOG: return;
    case SECCOMP_RET_TRACE:
    case SECCOMP_RET_USER_NOTIF: /* the kernel asks a supervisor, which may be another G */
        if (t->call.handler == call_quick) t->call.handler = call_may_wait;
        return;
    case SECCOMP_RET_ERRNO: t->call.handler = fail; break;
    case SECCOMP_RET_TRAP: t->call.handler = trap; break;
    case SECCOMP_RET_KILL_THREAD: t->call.handler = kill_thread; break;
    default: t->call.handler = kill_process;
    }
    t->call.progress = verdict & SECCOMP_RET_DATA;
}

/* Parking a G on a descriptor takes other calls than the one that it made. */
static const uint16_t parking_calls[] = {
    SYS_read,   SYS_write,     SYS_readv,      SYS_writev,  SYS_recvfrom,
    SYS_sendto, SYS_recvmsg,   SYS_sendmsg,    SYS_preadv2, SYS_pwritev2,
    SYS_poll,   SYS_ppoll,     SYS_pselect6,   SYS_fcntl,   SYS_statx,
    SYS_openat, SYS_epoll_ctl, SYS_getsockopt, SYS_close,   SYS_ioctl,
    SYS_lseek,  SYS_pread64,   SYS_getcwd,     SYS_getpgrp, SYS_epoll_wait};

static bool allows_parking(const struct filter *filter) {
    return filters_allow(filter, parking_calls, COUNT_OF(parking_calls));
}

void seccomp_adopt(struct thread *t) {
    for (size_t i = 0; i < COUNT_OF(parking_calls); i++)
        t->verbatim |= sandbox_refuses(parking_calls[i]);
}

static bool allows_patching(const struct filter *filter) {
    static const uint16_t used[] = {SYS_mmap,   SYS_mprotect, SYS_membarrier,
                                    SYS_openat, SYS_read,     SYS_close};
    return filters_allow(filter, used, COUNT_OF(used));
}

static bool make_verbatim(struct g *g, void *unused) {
    (void)unused;
    thread_of(g)->verbatim = true;
    return false;
}

static bool give_filter(struct g *g, void *filter) {
    thread_of(g)->filter = filter;
    return false;
}

static void for_each_bound(struct thread *t, bool all, bool (*visit)(struct g *, void *),
                           void *what) {
    visit(&t->g, what);
    /* The second pass finds a child whose parent the first had yet to reach. */
    for (int pass = 0; all && pass < 2; pass++) gs_visit(visit, what);
}

static bool is_installed(long result, unsigned flags) {
    return flags & SECCOMP_FILTER_FLAG_NEW_LISTENER ? result >= 0 : result == 0;
}

/* It uses the call that the program did, which an earlier filter may have singled out. */
static long tell_kernel(struct thread *t, const struct filter *filter, unsigned flags) {
    struct sock_filter code[BPF_MAXINSNS];
    struct sock_fprog program = {filter_for_kernel(filter, code), code};
    if (number_of(t) == SYS_prctl)
        return sys(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    return sys(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static long restart(struct thread *t) {
    return t->call.progress ? t->call.progress : RESTART_ALWAYS;
}

/* Another M may be changing what this reads, until the G has been claimed. */
static bool waits_for_descriptor(struct g *g) {
    uint8_t wait = g->record.wait;
    return g->step && thread_of(g)->call.waited && g->record.state != BARROW_G_IN_CALL &&
           (wait == BARROW_WAIT_READ || wait == BARROW_WAIT_WRITE || wait == BARROW_WAIT_POLL);
}

static bool restart_if_waiting(struct g *g, void *found) {
    if (!waits_for_descriptor(g)) return false;
    *(bool *)found = true;
    if (!g_claim(g)) return false;
    if (waits_for_descriptor(g)) thread_of(g)->call.handler = restart;
    g_ready(g, false);
    return false;
}

/* A new filter has no say in calls that are under way, but would in the retries of a parked G. So
 * those calls start again, verbatim, and get a moment to reach the kernel. */
static bool calls_have_settled(struct thread *t) {
    bool found = false;
    gs_visit(restart_if_waiting, &found);
    if (!found || ++t->call.progress > MOST_SWEEPS) return true;
    g_park(&t->g, BARROW_WAIT_SLEEP, 0, clock_now() + SWEEP_PAUSE);
    return false;
}

static long install(struct thread *t, struct filter *filter, unsigned flags) {
    bool all = flags & SECCOMP_FILTER_FLAG_TSYNC, was_verbatim = t->verbatim;
    lock(&installing);
    filter->earlier = t->filter;
    for (int number = 0; number < CALL_COUNT; number++) plain_calls[number] = false;
    filter_note_verdicts(filter, SANDBOX_MAY_REFUSE);
    if (!allows_patching(filter)) interpose.stop_patching();
    bool is_verbatim = !allows_parking(filter);
    if (is_verbatim) {
        if (!was_verbatim) memory_is_shared(0); /* while /proc can still be read */
        for_each_bound(t, all, make_verbatim, NULL);
    }
    bool waits = all && is_verbatim && !calls_have_settled(t);
    long result = waits ? CALL_PARKED : tell_kernel(t, filter, flags);
    if (is_installed(result, flags)) {
        if (all) filter_note_verdicts(filter, SANDBOX_REFUSES);
        for_each_bound(t, all, give_filter, filter);
    } else {
        t->verbatim = was_verbatim;
    }
    unlock(&installing);
    return result;
}

static long add_filter(struct thread *t, struct sock_fprog program, unsigned flags, bool strict) {
    size_t code_size = program.len * sizeof *program.filter,
           size = sizeof(struct filter) + code_size;
    struct filter *filter = memory_take(size);
    if (!filter) return -ENOMEM;
    *filter = (struct filter){.strict = strict, .length = program.len};
    bool copied = copy_in(filter->code, (uintptr_t)program.filter, code_size);
    long result = copied ? install(t, filter, flags) : -EFAULT;
    if (!is_installed(result, flags)) {
        memory_give(filter, size);
        /* A failure to synchronise names the thread that stood in the way. */
        return result > 0 ? tid_for_program((int)result) : result;
    }
    if (!(flags & SECCOMP_FILTER_FLAG_TSYNC)) thread_keep_m(t, BARROW_LOCK_STATE);
    if (!(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)) return 0;
    return descriptor_created(t, result);
}

/* Libraries find out what the kernel supports by passing no program, which must not cost an M. */
static long set_filter(struct thread *t, unsigned flags, uintptr_t address) {
    struct sock_fprog program;
    if (!copy_in(&program, address, sizeof program) || !program.len || program.len > BPF_MAXINSNS ||
        !program.filter)
        return call_quick(t);
    long moving = thread_borrow_m(t);
    return moving ? moving : add_filter(t, program, flags, false);
}

/* The kernel's strict mode would kill the M at its first futex, so a filter stands in for it. */
static long set_strict(struct thread *t) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_OWN, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_THREAD),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (t->filter) return -EINVAL;
    long moving = call_pin(t, BARROW_LOCK_STATE);
    if (moving) return moving;
    sys(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
    return add_filter(t, (struct sock_fprog){COUNT_OF(code), code}, 0, true);
}

long call_seccomp(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    unsigned operation = (unsigned)a[0], flags = (unsigned)a[1];
    if (operation == SECCOMP_SET_MODE_FILTER) return set_filter(t, flags, a[2]);
    return operation == SECCOMP_SET_MODE_STRICT && !flags && !a[2] ? set_strict(t) : call_quick(t);
}

long seccomp_prctl(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (a[1] == SECCOMP_MODE_FILTER) return set_filter(t, 0, a[2]);
    return a[1] == SECCOMP_MODE_STRICT ? set_strict(t) : -EINVAL;
}
