#include "target/own_state.h"

#include "base/text.h"
#include "target/proc.h"

#include <linux/kcmp.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { IO_PRIORITY_OF_THREAD = 1 };

static char status[64 << 10];

/* Equal states are the same text. NULL if the thread has exited. */
static const char *state_of(pid_t tid) {
    static const char *const labels[] = {
        "\nUid:",     "\nGid:",        "\nCapEff:",          "\nCapBnd:",
        "\nSeccomp:", "\nNoNewPrivs:", "\nSeccomp_filters:", "\nCpus_allowed_list:"};
    static const char *const namespaces[] = {"ns/net", "ns/mnt", "ns/uts", "ns/ipc"};
    struct sched_param priority = {0};
    if (proc_read(tid, "status", status, sizeof status) <= 0) return NULL;
    sched_getparam(tid, &priority);
    const char *state =
        text_format("%d %d %d %ld", getpriority(PRIO_PROCESS, (id_t)tid), sched_getscheduler(tid),
                    priority.sched_priority, syscall(SYS_ioprio_get, IO_PRIORITY_OF_THREAD, tid));
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        const char *line = strstr(status, labels[i]);
        if (line) state = text_format("%s %.*s", state, (int)strcspn(line + 1, "\n"), line + 1);
    }
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        char link[64];
        if (proc_read_link(tid, namespaces[i], link, sizeof link))
            state = text_format("%s %s", state, link);
    }
    return state;
}

struct usual_states usual_states_of(const struct process *process) {
    struct usual_states usual = {.first = state_of(process->live_tid)};
    long parent = usual.first ? proc_labelled_number(status, "PPid:") : 0;
    if (parent > 0) usual.parent = state_of((pid_t)parent);
    return usual;
}

bool kernel_thread_has_own_state(const struct process *process, const struct usual_states *usual,
                                 pid_t tid) {
    const char *state = usual->first ? state_of(tid) : NULL;
    if (!state) return false;
    return (state != usual->first && state != usual->parent) ||
           syscall(SYS_kcmp, process->live_tid, tid, KCMP_FILES, 0L, 0L) > 0 ||
           syscall(SYS_kcmp, process->live_tid, tid, KCMP_FS, 0L, 0L) > 0;
}
