/* Following a wait into other processes. They are not stopped, and their stacks are not read: the
 * call that most of their threads sleep in says enough to know where to run `why` next. */
#include "verdict/endings.h"

#include "base/text.h"
#include "target/kernel_thread.h"
#include "target/neighbours.h"
#include "target/proc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum { MOST_STEPS = 4, MOST_THREADS = 32, LONGEST_NAME = 15 };

pid_t other_holder_of(const struct process *process, const char *link, bool for_writing) {
    struct pids holders = neighbours_holding(link, for_writing);
    for (size_t i = 0; i < holders.count; i++)
        if (holders.all[i] != process->pid) return holders.all[i];
    return holders.count ? process->pid : 0;
}

struct doing {
    const char *text; /* NULL if unknown */
    pid_t next;
    int interest;
};

static struct doing doing_of_call(const struct process *process, const struct call *call) {
    const char *name = call_name(call->number);
    if (call->number == SYS_wait4 || call->number == SYS_waitid) {
        struct pids children = neighbours_children_of(process->pid);
        if (children.count == 1) return (struct doing){"waits for its child", children.all[0], 3};
        return (struct doing){"waits for its children", 0, 2};
    }
    if (call->channel == CHANNEL_PIPE && call->kind != CALL_POLL)
        return (struct doing){text_format("waits to %s %s",
                                          call->for_writing ? "write to the full" : "read from",
                                          call->target),
                              call->for_writing ? other_holder_of(process, call->target, false) : 0,
                              2 + call->for_writing};
    if (call->kind == CALL_SLEEP) return (struct doing){"sleeps", 0, 1};
    if (!call->target) return (struct doing){text_format("waits in %s", name), 0, 1};
    bool is_held_up = call->kind == CALL_FILE || call->kind == CALL_PEER ||
                      (call->socket && call->socket->role == SOCKET_DIALLED);
    return (struct doing){text_format("waits in %s on %s", name, call->target), 0, 2 + is_held_up};
}

/* The kernel threads of a process on barrow say nothing of what its program waits for. */
static struct doing doing_of(pid_t pid) {
    struct process process;
    struct mounts mounts;
    struct doing best = {0};
    int *tids = NULL;
    size_t count = 0;
    if (!process_try_open(&process, pid) && process.state != PROCESS_ACTIVE) {
        mounts_read(&mounts, &process);
        proc_list(pid, "task", &tids, &count);
    }
    for (size_t i = 0; i < count && i < MOST_THREADS; i++) {
        struct kernel_call call;
        struct doing doing = {"is running", 0, 2};
        if (!kernel_thread_call(&process, tids[i], &call) ||
            (!call.running && call.number == NO_CALL))
            continue;
        if (!call.running) {
            struct call described = call_describe(&mounts, call.number, call.registers.arg);
            doing = doing_of_call(&process, &described);
        }
        if (doing.interest > best.interest) best = doing;
    }
    free(tids);
    process_close(&process);
    return best;
}

static const char *follow(const struct trouble *trouble, pid_t pid, struct ending *ending,
                          int steps) {
    struct neighbour other;
    if (!neighbour_read(pid, &other)) return text_format("process %d, which has exited", pid);
    struct doing doing = other.state == 'T' || other.state == 't'
                             ? (struct doing){"is stopped", 0, 0}
                         : other.state == 'Z' ? (struct doing){"has exited", 0, 0}
                                              : doing_of(pid);
    /* A program that has executed is known by its command; one that was forked may have a name. */
    bool by_command =
        *other.command && (!other.is_a_fork || !*other.name || strlen(other.name) == LONGEST_NAME);
    const char *text = text_format("\"%s\" (pid %d)", by_command ? other.command : other.name, pid);
    link_add(&ending->beyond, NULL, text_format("%s %s", text, doing.text ?: "is another process"),
             NULL)
        ->pid = pid;
    if (doing.text) text = text_format("%s, which %s", text, doing.text);
    if (doing.next == trouble->graph->snapshot->process.pid) {
        ending->kind = "deadlock";
        ending->advice =
            "Read a child's output, both stdout and stderr, before or while waiting for it.";
        return text_format("%s. Only this process can empty that pipe, so each waits for the other",
                           text);
    }
    if (!doing.next || doing.next == pid || steps == MOST_STEPS) return text;
    return text_format("%s: %s", text, follow(trouble, doing.next, ending, steps + 1));
}

const char *follow_process(const struct trouble *trouble, pid_t pid, struct ending *ending) {
    return follow(trouble, pid, ending, 1);
}
