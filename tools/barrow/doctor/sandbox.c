#include "doctor/sandbox.h"

#include "doctor/question.h"
#include "launch/preload.h"
#include "launch/probes.h"
#include "target/interrupt.h"
#include "target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.3 and 4.4, so some headers lack them. */
enum { SET_MDWE = 65, GET_MDWE = 66, MDWE_REFUSE_EXEC_GAIN = 1, GET_FILTER = 0x420c };

static size_t filters_of(pid_t tid) {
    static char text[64 << 10];
    if (proc_read(tid, "status", text, sizeof text) <= 0) return 0;
    long count = proc_labelled_number(text, "Seccomp_filters:");
    return count > 0 ? (size_t)count : proc_labelled_number(text, "Seccomp:") > 0;
}

struct copying {
    pid_t tid;
    struct sandbox *sandbox;
};

/* The kernel shows filters only to CAP_SYS_ADMIN, and only if that is under none itself. */
static bool copy_filters(void *context, struct interruption *unused) {
    (void)unused;
    const struct copying *copying = context;
    struct sandbox *sandbox = copying->sandbox;
    struct sock_fprog *filters = allocate(sandbox->filter_count, sizeof *filters);
    sandbox->filters = filters;
    for (size_t i = 0; i < sandbox->filter_count && sandbox->filters; i++) {
        filters[i].filter = allocate(BPF_MAXINSNS, sizeof(struct sock_filter));
        long length = syscall(SYS_ptrace, GET_FILTER, copying->tid, i, filters[i].filter);
        filters[i].len = (unsigned short)length;
        if (length <= 0) sandbox->filters = NULL;
    }
    if (!sandbox->filters) free(filters);
    return false;
}

int sandbox_enter(const struct sandbox *sandbox) {
    if (sandbox->code == CODE_SEALED && prctl(SET_MDWE, (long)MDWE_REFUSE_EXEC_GAIN, 0L, 0L, 0L))
        return errno;
    if (sandbox->inherited && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L)) return errno;
    for (size_t i = 0; i < sandbox->inherited; i++)
        if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &sandbox->filters[i]) &&
            prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &sandbox->filters[i], 0L, 0L))
            return errno;
    return 0;
}

static struct sandbox on_trial;

static int try_to_start_a_program(void) {
    const char *self = preload_own_path();
    if (!self) return ENOENT;
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    int error = sandbox_enter(&on_trial);
    if (!error) execl(self, "barrow", "--version", NULL);
    return error ?: errno;
}

static int try_the_question(void) {
    int error = sandbox_enter(&on_trial);
    if (!error) syscall(SYS_exit_group, prctl(GET_MDWE, 0L, 0L, 0L, 0L) < 0);
    return error;
}

/* A filter might kill the process for the question, so we put it to a copy of the filters first. */
static void ask_about_code(struct sandbox *sandbox, const struct process *process, pid_t tid) {
    if (prctl(GET_MDWE, 0L, 0L, 0L, 0L) < 0 && errno == EINVAL) {
        sandbox->code = CODE_WRITABLE; /* this kernel cannot seal it */
        return;
    }
    on_trial = *sandbox;
    on_trial.inherited = sandbox->filter_count;
    if (!tid || (sandbox->filter_count && !sandbox->filters) || probe_failure_of(try_the_question))
        return;
    long answer = question_ask_prctl(process, tid, GET_MDWE, sandbox->filter_count);
    if (answer >= 0) sandbox->code = answer & MDWE_REFUSE_EXEC_GAIN ? CODE_SEALED : CODE_WRITABLE;
}

struct sandbox sandbox_of(const struct process *process) {
    enum { TRIES = 20 };
    struct sandbox sandbox = {0};
    for (int try = 0; try < TRIES && sandbox.code == CODE_UNKNOWN; try++) {
        pid_t sleeper = question_find_sleeper(process), tid = sleeper ?: process->live_tid;
        sandbox = (struct sandbox){.filter_count = filters_of(tid)};
        if (sandbox.filter_count)
            interrupt_thread(
                process, tid,
                &(struct while_stopped){copy_filters, &(struct copying){tid, &sandbox}});
        ask_about_code(&sandbox, process, sleeper);
        if (sandbox.filter_count && sleeper) break;
        if (sandbox.code == CODE_UNKNOWN) sleep_until(monotonic_now() + 10 * MILLISECOND);
    }
    sandbox.is_ours = !sandbox.filters && sandbox.filter_count == filters_of(getpid());
    for (on_trial = sandbox; sandbox.filters && on_trial.inherited++ < sandbox.filter_count &&
                             !probe_failure_of(try_to_start_a_program);)
        sandbox.inherited++;
    return sandbox;
}
