#include "interpose/task/filter.h"
#include "runtime/base/hidden_fd.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define FIELD(name) offsetof(struct seccomp_data, name)

enum { ADVICE_INSTALL_GUARD = 102 };

static uint32_t calculate(uint16_t operation, uint32_t a, uint32_t b) {
    switch (operation) {
    case BPF_ADD: return a + b;
    case BPF_SUB: return a - b;
    case BPF_MUL: return a * b;
    case BPF_DIV: return a / b;
    case BPF_AND: return a & b;
    case BPF_OR: return a | b;
    case BPF_XOR: return a ^ b;
    case BPF_LSH: return a << b % 32;
    case BPF_RSH: return a >> b % 32;
    default: return -a;
    }
}

static bool holds(uint16_t condition, uint32_t a, uint32_t b) {
    switch (condition) {
    case BPF_JEQ: return a == b;
    case BPF_JGT: return a > b;
    case BPF_JGE: return a >= b;
    default: return a & b;
    }
}

/* The verdict of a filter that reads more than the first `known` bytes of the call. */
#define UNDECIDED (SECCOMP_RET_KILL_THREAD | SECCOMP_RET_DATA)

static uint32_t run(const struct sock_filter *code, size_t length, const struct seccomp_data *call,
                    size_t known) {
    uint32_t a = 0, x = 0, scratch[BPF_MEMWORDS] = {0};
    for (size_t at = 0; at < length; at++) {
        struct sock_filter step = code[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;
        uint32_t *loaded = BPF_CLASS(step.code) == BPF_LDX ? &x : &a;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
        case BPF_LDX:
            if (BPF_MODE(step.code) != BPF_ABS)
                *loaded = BPF_MODE(step.code) == BPF_MEM   ? scratch[step.k % BPF_MEMWORDS]
                          : BPF_MODE(step.code) == BPF_LEN ? sizeof *call
                                                           : step.k;
            else if (step.k + sizeof a <= known)
                memcpy(loaded, (const char *)call + step.k, sizeof a);
            else
                return UNDECIDED;
            break;
        case BPF_ST: scratch[step.k % BPF_MEMWORDS] = a; break;
        case BPF_STX: scratch[step.k % BPF_MEMWORDS] = x; break;
        case BPF_ALU:
            if (BPF_OP(step.code) == BPF_DIV && !operand) return SECCOMP_RET_KILL_THREAD;
            a = calculate(BPF_OP(step.code), a, operand);
            break;
        case BPF_JMP:
            at += BPF_OP(step.code) == BPF_JA            ? step.k
                  : holds(BPF_OP(step.code), a, operand) ? step.jt
                                                         : step.jf;
            break;
        case BPF_RET: return BPF_RVAL(step.code) == BPF_A ? a : step.k;
        default:
            if (BPF_MISCOP(step.code) == BPF_TAX)
                x = a;
            else
                a = x;
        }
    }
    return SECCOMP_RET_KILL_THREAD;
}

uint32_t filter_run(const struct filter *filter, const struct seccomp_data *call) {
    return run(filter->code, filter->length, call, sizeof *call);
}

static uint32_t run_on_number(const struct filter *filter, long number) {
    struct seccomp_data call = {.nr = (int)number, .arch = AUDIT_ARCH_OWN};
    return run(filter->code, filter->length, &call, FIELD(instruction_pointer));
}

static bool verdict_allows(uint32_t verdict) {
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

bool filter_program_allows(const struct sock_fprog *program, const struct seccomp_data *call) {
    return verdict_allows(run(program->filter, program->len, call, sizeof *call));
}

bool filter_always_allows(const struct filter *filter, long number) {
    return verdict_allows(run_on_number(filter, number));
}

bool filters_allow(const struct filter *filter, const uint16_t *numbers, size_t count) {
    for (; filter; filter = filter->earlier)
        for (size_t i = 0; i < count; i++)
            if (!filter_always_allows(filter, numbers[i])) return false;
    return true;
}

bool seccomp_allows(const struct thread *t, long number) {
    return filters_allow(t->filter, &(uint16_t){(uint16_t)number}, 1);
}

/* Half an argument, counting from 1, has that value in the bits of `mask`. Zeros always hold. */
struct condition {
    uint8_t argument;
    uint32_t mask, value;
    bool high;
};

struct exemption {
    uint16_t number;
    struct condition conditions[2];
};

/* clang-format off */
#define HAS_BITS(argument, mask, value) {argument, mask, (uint32_t)(value), false}
/* clang-format on */
#define EQUALS(argument, value) HAS_BITS(argument, ~0U, value)

/* A filter's author cannot know what a scheduler calls. So the kernel's copy begins by allowing
 * these, from barrow's code alone. Hijacked code can jump there too, which is why none of them
 * reaches a file, makes memory executable, starts a process or signals another one. */
static const struct exemption exemptions[] = {
    /* Sleeping and waking. Of futexes, only the plain waits and wakes. */
    {.number = SYS_futex, {HAS_BITS(2, FUTEX_CMD_MASK & ~FUTEX_WAKE, FUTEX_WAIT)}},
    {.number = SYS_futex, {HAS_BITS(2, FUTEX_CMD_MASK, FUTEX_WAIT_BITSET)}},
    {.number = SYS_futex, {HAS_BITS(2, FUTEX_CMD_MASK, FUTEX_WAKE_BITSET)}},
    {.number = SYS_sched_yield},
    {.number = SYS_nanosleep},
    {.number = SYS_restart_syscall},
    {.number = SYS_epoll_wait},
    {.number = SYS_epoll_pwait2},
    {.number = SYS_clock_gettime},
    {.number = SYS_getrusage},

    /* Signals. */
    {.number = SYS_rt_sigreturn},
    {.number = SYS_rt_sigprocmask},
    {.number = SYS_rt_sigaction},
    {.number = SYS_rt_sigpending},
    {.number = SYS_rt_sigtimedwait},
    {.number = SYS_sigaltstack},
    {.number = SYS_getuid},
    {.number = SYS_getpid},
    {.number = SYS_prlimit64, {EQUALS(3, 0), {3, ~0U, 0, true}}},

    /* Starting and ending Ms. */
    {.number = SYS_clone, {EQUALS(1, CLONE_OWN_THREAD)}},
    {.number = SYS_gettid},
    {.number = SYS_exit},
    {.number = SYS_exit_group},
    {.number = SYS_set_robust_list},
    {.number = SYS_sched_getattr, {EQUALS(1, 0)}},
    {.number = SYS_sched_setattr, {EQUALS(1, 0)}},
    {.number = SYS_prctl, {EQUALS(1, PR_SET_SYSCALL_USER_DISPATCH)}},
    {.number = SYS_prctl, {EQUALS(1, PR_SET_NAME)}},

    /* Memory. */
    {.number = SYS_mmap, {HAS_BITS(3, PROT_EXEC, 0), HAS_BITS(4, MAP_ANONYMOUS, MAP_ANONYMOUS)}},
    {.number = SYS_mprotect, {HAS_BITS(3, PROT_EXEC, 0)}},
    {.number = SYS_munmap},
    {.number = SYS_madvise, {EQUALS(3, MADV_DONTNEED)}},
    {.number = SYS_madvise, {EQUALS(3, ADVICE_INSTALL_GUARD)}},
};

/* filter_for_kernel adds these to the table, for this process and barrow's descriptors. */
static const uint16_t exempt_at_home[] = {
    SYS_tgkill, SYS_rt_tgsigqueueinfo, SYS_write, SYS_epoll_ctl, SYS_close, SYS_timerfd_settime};

/* The worst that a filter can do to barrow's own use of that call. */
static enum sandbox_verdict worst_after_exemptions(long number) {
    for (size_t i = 0; i < COUNT_OF(exemptions); i++)
        if (exemptions[i].number == number)
            return exemptions[i].conditions[0].argument ? SANDBOX_MAY_REFUSE : SANDBOX_ALLOWS;
    for (size_t i = 0; i < COUNT_OF(exempt_at_home); i++)
        if (exempt_at_home[i] == number) return SANDBOX_MAY_REFUSE;
    return SANDBOX_REFUSES;
}

void filter_note_verdicts(const struct filter *filter, enum sandbox_verdict worst) {
    for (long number = 0; number < SANDBOX_CALLS; number++) {
        uint32_t verdict = run_on_number(filter, number),
                 action = verdict & SECCOMP_RET_ACTION_FULL;
        if (verdict_allows(verdict)) continue;
        bool is_open =
            verdict == UNDECIDED || action == SECCOMP_RET_TRACE || action == SECCOMP_RET_USER_NOTIF;
        enum sandbox_verdict limit = worst_after_exemptions(number);
        sandbox_note(number, MIN(is_open ? SANDBOX_MAY_REFUSE : worst, limit));
    }
}

/* Provided by the linker: the library's first byte, and the end of its code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(offset))
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(value), 0, count)
#define SKIP_UNLESS_HOLDS(condition, count)                                                        \
    LOAD(FIELD(args) + sizeof(uint64_t) * (MAX((condition).argument, 1) - 1) +                     \
         sizeof(uint32_t) * (condition).high),                                                     \
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, (condition).mask),                                     \
        SKIP_UNLESS((condition).value, count)

struct prefix {
    const struct filter *filter;
    struct sock_filter *code;
    size_t length;
};

/* The number is tested first, so that the kernel can still cache its verdict on other calls. Every
 * skip lands on the last step. */
static void exempt(struct prefix *prefix, struct exemption exemption) {
    uintptr_t start = (uintptr_t)__ehdr_start, end = (uintptr_t)__etext;
    const struct sock_filter steps[] = {
        LOAD(FIELD(nr)),
        SKIP_UNLESS(exemption.number, 15),
        LOAD(FIELD(arch)),
        SKIP_UNLESS(AUDIT_ARCH_OWN, 13),
        SKIP_UNLESS_HOLDS(exemption.conditions[0], 10),
        SKIP_UNLESS_HOLDS(exemption.conditions[1], 7),
        LOAD(FIELD(instruction_pointer) + sizeof(uint32_t)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(start >> 32), 1, 0),
        SKIP_UNLESS(end >> 32, 4),
        LOAD(FIELD(instruction_pointer)),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, (uint32_t)start),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, (uint32_t)(end - start), 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_LD | BPF_IMM, 0), /* as a filter begins */
    };
    if (filter_always_allows(prefix->filter, exemption.number) ||
        prefix->length + COUNT_OF(steps) + prefix->filter->length > BPF_MAXINSNS)
        return;
    memcpy(prefix->code + prefix->length, steps, sizeof steps);
    prefix->length += COUNT_OF(steps);
}

uint16_t filter_for_kernel(const struct filter *filter, struct sock_filter code[BPF_MAXINSNS]) {
    struct prefix prefix = {filter, code, 0};
    for (size_t i = 0; i < COUNT_OF(exemptions); i++) exempt(&prefix, exemptions[i]);
    exempt(&prefix, (struct exemption){SYS_tgkill, {EQUALS(1, runtime.pid)}});
    exempt(&prefix, (struct exemption){SYS_rt_tgsigqueueinfo, {EQUALS(1, runtime.pid)}});
    /* The netpoller's calls on barrow's own descriptors, which a fork child closes. */
    for (long fd = -1; (fd = hidden_fd_next((unsigned)fd + 1)) >= 0;) {
        exempt(&prefix,
               (struct exemption){SYS_write, {EQUALS(1, fd), EQUALS(3, sizeof(uint64_t))}});
        exempt(&prefix, (struct exemption){SYS_epoll_ctl, {EQUALS(1, fd)}});
        exempt(&prefix, (struct exemption){SYS_close, {EQUALS(1, fd)}});
        exempt(&prefix, (struct exemption){SYS_timerfd_settime, {EQUALS(1, fd)}});
    }
    memcpy(code + prefix.length, filter->code, filter->length * sizeof *code);
    return (uint16_t)(prefix.length + filter->length);
}
