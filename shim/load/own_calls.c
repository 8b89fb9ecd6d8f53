#include "shim/load/own_calls.h"

#include "interpose/signal/signal.h"
#include "interpose/task/filter.h"
#include "runtime/base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

enum need { NEEDED, PATCHING, TRIAL, PREFERRED };
enum { ADVICE_INSTALL_GUARD = 102, OPENING_CALLS = 3 };

struct own_call {
    char name[28];
    uint8_t need;
    bool untried;
    uint16_t number;
    long arguments[6];
};

#define NAMED(name, need, call, ...) {name, need, false, SYS_##call, {__VA_ARGS__}},
#define CALL(need, call, ...) {#call, need, false, SYS_##call, {__VA_ARGS__}},
#define UNTRIED(need, call, ...) {#call, need, true, SYS_##call, {__VA_ARGS__}},
static const struct own_call calls[] = {
#include "shim/load/own_calls.def"
};

/* A fork child inherits these with the filters. */
static _Atomic bool refused[COUNT_OF(calls)];
static uint64_t known_filters;
static bool trial_has_failed;

static bool stops_barrow(size_t index) { return refused[index] && calls[index].need == NEEDED; }

void own_calls_judge(const struct sock_fprog *program, bool on_only_thread) {
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct seccomp_data call = {.nr = calls[i].number, .arch = AUDIT_ARCH_OWN};
        memcpy(call.args, calls[i].arguments, sizeof call.args);
        if (!filter_program_allows(program, &call)) refused[i] = true;
    }
    if (on_only_thread) known_filters++;
}

/* Anything but what the kernel itself makes of the table's arguments. */
static bool is_refusal(long result) {
    return sys_failed(result) && result != -EBADF && result != -EFAULT && result != -EINVAL &&
           result != -ECHILD && result != -ENOENT;
}

/* Shared with the child. */
struct trial {
    volatile size_t next;
    volatile bool refused[COUNT_OF(calls)];
};

static void try_call(struct trial *trial, size_t index) {
    const long *a = calls[index].arguments;
    if (calls[index].untried || refused[index]) return;
    long result = sys6(calls[index].number, a[0], a[1], a[2], a[3], a[4], a[5]);
    /* The first call fails if the hard limit is zero, and the trial can do without it. */
    trial->refused[index] = index > 0 && is_refusal(result);
}

static NORETURN void try_remaining_calls(struct trial *trial) {
    for (size_t i = 0; i < MIN(trial->next, OPENING_CALLS); i++) try_call(trial, i);
    for (; trial->next < COUNT_OF(calls); trial->next++) try_call(trial, trial->next);
    for (;;) sys(SYS_exit_group, 0);
}

/* The child has its own memory: before Linux 5.16, its death would take along all that shared it.
 * It sends no SIGCHLD, and a plain wait does not see it. Each death costs one more child. */
static bool run_trial(struct trial *trial) {
    while (trial->next < COUNT_OF(calls)) {
        long child = sys(SYS_clone, 0);
        if (child == 0) try_remaining_calls(trial);
        if (child < 0 || sys(SYS_wait4, child, NULL, __WCLONE) != child) return false;
        if (trial->next < COUNT_OF(calls)) trial->refused[trial->next++] = true;
        for (size_t i = 0; i < trial->next; i++) {
            if (trial->refused[i]) refused[i] = true;
            if (stops_barrow(i)) return true;
        }
    }
    return true;
}

static bool try_in_child(void) {
    long page = sys(SYS_mmap, 0, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (sys_failed(page)) return false;
    uint64_t mask = m_mask(SIG_SETMASK, ~0UL); /* so that no handler runs in the child */
    bool has_run = run_trial((struct trial *)page);
    m_mask(SIG_SETMASK, mask);
    sys(SYS_munmap, page, PAGE);
    return has_run;
}

struct confinement {
    uint64_t mode, filters;
};

static void note_confinement(const char *line, void *argument) {
    struct confinement *found = argument;
    if (text_skip(&line, "Seccomp:\t")) text_take_number(&line, 10, &found->mode);
    if (text_skip(&line, "Seccomp_filters:\t")) text_take_number(&line, 10, &found->filters);
}

bool own_calls_may_open_files(void) {
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        long number = calls[i].number;
        if (refused[i] && (number == SYS_openat || number == SYS_read || number == SYS_close ||
                           number == SYS_newfstatat || number == SYS_fstat))
            return false;
    }
    return true;
}

static bool may_try(void) {
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (stops_barrow(i) || (refused[i] && calls[i].need == TRIAL)) return false;
    return true;
}

/* /proc goes first, since every filter that let the program load allows reading a file. */
void own_calls_survey(void) {
    if (!may_try()) return;
    struct confinement found = {0};
    if (!own_calls_may_open_files() ||
        !text_read_lines("/proc/self/status", note_confinement, &found))
        found.mode = sys(SYS_prctl, PR_GET_SECCOMP) > 0;
    if (found.mode && (!found.filters || found.filters != known_filters)) {
        trial_has_failed = !try_in_child();
        if (!trial_has_failed) known_filters = found.filters;
    }
}

const char *own_calls_find_obstacle(bool patches) {
    static char buffer[128];
    struct text reason = TEXT_IN(buffer);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        enum need need = calls[i].need;
        if (!refused[i] || need == TRIAL) continue;
        if (need != PATCHING) sandbox_note(calls[i].number, SANDBOX_REFUSES);
        if (!reason.length && (need == NEEDED || (need == PATCHING && patches)))
            text_add(&reason, "the kernel or a seccomp filter refuses %s", calls[i].name);
    }
    if (reason.length) return buffer;
    return trial_has_failed ? "no child can be started to try out the seccomp filter" : NULL;
}
