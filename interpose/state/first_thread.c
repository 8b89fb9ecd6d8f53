/* What the kernel tied to the first thread before barrow woke. None of it can be moved, so if there
 * is any, or if barrow cannot tell, the first G stays on that kernel thread. The process has one
 * thread here, so no descriptor that this opens is in the program's way. */
#include "interpose/state/state.h"
#include "runtime/base/policy.h"
#include "runtime/base/sandbox.h"
#include "runtime/base/text.h"
#include "runtime/sched/pin.h"

#include "interpose/task/rseq.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <linux/rseq.h>
#include <sys/wait.h>

struct ties {
    bool stays;
    bool is_addressed; /* signals may be aimed at it; see interpose/signal/listen.c */
    bool has_filter;
    uint64_t by_file;
};

static uint64_t hexadecimal(const char *text) {
    uint64_t number = 0;
    text_take_number(&text, 16, &number);
    return number;
}

static void examine_status(const char *line, void *argument) {
    struct ties *ties = argument;
    if (text_skip(&line, "SigPnd:\t")) ties->is_addressed |= hexadecimal(line) & ~ALWAYS_OPEN;
    if (text_skip(&line, "Seccomp:\t")) ties->has_filter = *line != '0';
}

static void examine_timer(const char *line, void *argument) {
    enum { PER_THREAD = 4 };
    struct ties *ties = argument;
    uint64_t clock;
    if (text_skip(&line, "notify: signal/tid")) ties->is_addressed = true;
    if (!text_skip(&line, "ClockID: ")) return;
    bool is_negative = text_skip(&line, "-");
    text_take_number(&line, 10, &clock);
    ties->stays |= is_negative ? -clock & PER_THREAD : clock == CLOCK_THREAD_CPUTIME_ID;
}

static void examine_signal_file(const char *line, void *ties) {
    if (text_skip(&line, "sigmask:\t")) ((struct ties *)ties)->by_file |= hexadecimal(line);
}

static bool begins(const char *text, const char *start) { return text_skip(&text, start); }

static bool examine_descriptor(struct ties *ties, const char *name) {
    enum { PIDFD_OF_THREAD = O_EXCL };
    uint64_t fd;
    char buffer[48], target[32] = {0};
    if (!text_take_number(&name, 10, &fd)) return true;
    struct f_owner_ex owner = {0};
    sys(SYS_fcntl, fd, F_GETOWN_EX, &owner);
    ties->is_addressed |= owner.pid == runtime.pid &&
                          (owner.type == F_OWNER_TID || signals_handled & SIGNAL_BIT(POKE_SIGNAL));
    struct text path = TEXT_IN(buffer);
    text_add(&path, "/proc/self/fd/%lu", fd);
    if (sys(SYS_readlink, buffer, target, sizeof target - 1) == -ENOSYS) return false;
    ties->stays |= begins(target, "anon_inode:[io_uring]") || begins(target, "anon_inode:[perf_ev");
    if (begins(target, "anon_inode:[pidfd]"))
        ties->is_addressed |= sys(SYS_fcntl, fd, F_GETFL) & PIDFD_OF_THREAD;
    if (!begins(target, "anon_inode:[signalfd]") || hidden_fd_is((int)fd)) return true;
    path = TEXT_IN(buffer);
    text_add(&path, "/proc/self/fdinfo/%lu", fd);
    return text_read_lines(buffer, examine_signal_file, ties);
}

static bool examine_descriptors(struct ties *ties) {
    long folder = sys(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_CLOEXEC), got = -1;
    _Alignas(struct dirent64) char entries[PAGE] = {0};
    bool is_known = folder >= 0;
    while (is_known && (got = sys(SYS_getdents64, folder, entries, sizeof entries)) > 0)
        for (long at = 0; at < got; at += ((struct dirent64 *)(entries + at))->d_reclen)
            is_known &= examine_descriptor(ties, ((struct dirent64 *)(entries + at))->d_name);
    if (folder >= 0) sys(SYS_close, folder);
    return is_known && got == 0;
}

/* Other threads do not inherit such a policy. */
static bool has_policy_of_its_own(void) {
    enum { RESET_ON_FORK = 1 };
    struct kernel_policy policy = {0};
    sys(SYS_sched_getattr, 0, &policy, sizeof policy);
    return policy.flags & RESET_ON_FORK;
}

static bool has_sequence_of_its_own(void) {
    static struct rseq area;
    struct rseq_registration trial = {.area = (uintptr_t)&area, .length = 32};
    long result = rseq_tell_kernel(&trial, 0);
    if (result == 0) rseq_tell_kernel(&trial, RSEQ_UNREGISTER);
    return result == -EINVAL || result == -EBUSY;
}

/* A ring may have no descriptor left. Only a thread that has used one is told EBADF. */
static bool has_ring_or_keyring(void) {
    enum { ENTER_REGISTERED_RING = 1 << 4, LAST_REGISTERED_RING = 15 };
    long ring = sys(SYS_io_uring_enter, LAST_REGISTERED_RING, 0, 0, ENTER_REGISTERED_RING);
    return ring == -EBADF || ring >= 0 ||
           sys(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_THREAD_KEYRING, 0) > 0;
}

void first_thread_adopt(struct thread *t) {
    struct ties ties = {.has_filter = true};
    bool is_known =
        text_read_lines("/proc/self/status", examine_status, &ties) && examine_descriptors(&ties);
    if (!text_read_lines("/proc/self/timers", examine_timer, &ties) && !ties.has_filter)
        ties.is_addressed |= sys(SYS_timer_gettime, 0, &(struct itimerspec){0}) == 0;
    ties.stays |= has_policy_of_its_own() || has_sequence_of_its_own() ||
                  (!ties.has_filter && has_ring_or_keyring());
    /* A signalfd is of use only for signals that are blocked. */
    process_signals.by_file =
        (is_known ? ties.by_file : t->signals.mask) & ~SIGNAL_BIT(POKE_SIGNAL);
    process_signals.has_children =
        !sandbox_allows(SYS_waitid) ||
        sys(SYS_waitid, P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT, NULL) != -ECHILD;
    t->signals.is_addressed = ties.is_addressed || !is_known;
    if (!ties.stays && !t->signals.is_addressed) return;
    t->has_resource = true;
    pin_self(&t->g, BARROW_LOCK_RESOURCE);
}
