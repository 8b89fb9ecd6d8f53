#include "report/causes.h"

#include "base/text.h"
#include "report/describe.h"

#include <string.h>

/* Waiting for one server is a cause apart from waiting for another. */
static const char *server_of(const struct call *call) {
    bool connected = call->target && (text_starts_with(call->target, "tcp to ") ||
                                      text_starts_with(call->target, "udp to "));
    return connected ? call->target : NULL;
}

static bool by_cause(const struct thread *thread, struct group_key *key) {
    bool moving = thread->state == THREAD_RUNNING || thread->state == THREAD_RUNNABLE;
    *key =
        (struct group_key){{PART(describe_call(thread)),
                            moving ? PART(describe_innermost(thread->stack)) : PART(thread->stack),
                            PART(thread->call.mount), PART(server_of(&thread->call)),
                            thread->locks & ~(unsigned)BARROW_LOCK_FOREIGN}};
    return thread_holds_kernel_thread(thread) || thread->state == THREAD_QUEUED;
}

static int by_kernel_threads(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return DESCENDING(a->kernel_threads, b->kernel_threads) ?: DESCENDING(a->count, b->count)
           ?: DESCENDING(b->members[0], a->members[0]);
}

struct groups causes_of(const struct snapshot *snapshot) {
    struct groups causes = groups_of(snapshot, by_cause);
    sort(causes.all, causes.count, sizeof *causes.all, by_kernel_threads);
    return causes;
}

static const char *file_advice(const struct thread *thread) {
    const struct mount *mount = thread->call.mount;
    const char *where = mount ? mount->name : "The filesystem";
    const char *check = mount && mount->served ? "the server behind it" : "its disk (iostat -x)";
    if (thread->bound && thread->bound->limit)
        return text_format(
            "%s is slower than the calls made on it. barrow lets %s block there and "
            "queues the rest. Check %s, or make fewer calls; BARROW_IOTHREADS sets the bound.",
            where, text_count(thread->bound->limit, "thread"), check);
    return text_format("%s is slower than the calls made on it, and each waiting call holds a "
                       "kernel thread. Check %s, and limit how many threads use it at once.",
                       where, check);
}

static const char *idle_advice(const struct thread *thread) {
    if (thread->futex.is_lock)
        return "Threads wait for a lock. Find what its holder is doing, and hold it for less time.";
    if (server_of(&thread->call))
        return text_format(
            "Threads wait for a peer (%s). Check that service, and give calls to it a timeout.",
            thread->call.target);
    if (thread->call.kind == CALL_WRITE)
        return "Threads wait for a reader that does not keep up. Check the other end.";
    return "These threads only wait, but each is a kernel thread. If they wait for work, start "
           "fewer. On barrow such a wait holds none.";
}

const char *cause_advice(const struct snapshot *snapshot, const struct thread *thread) {
    const struct barrow_bound *bounds = snapshot->summary.bounds;
    if (thread->bound == &bounds[BARROW_BOUND_FOREIGN])
        return "Each foreign call holds a kernel thread until it returns. Make fewer at once, or "
               "take quick functions out of BARROW_FOREIGN.";
    if (thread->call.kind == CALL_FILE) return file_advice(thread);
    if (thread->state == THREAD_QUEUED || (thread->bound && thread->bound->queued))
        return text_format("Calls wait for a kernel thread, since BARROW_MAXTHREADS allows %s. "
                           "Raise it, or find out why the calls ahead do not return.",
                           text_number(snapshot->summary.max_threads));
    if (thread->locks)
        return text_format("A G locked by %s keeps a kernel thread to itself, even while it waits. "
                           "Do that in fewer threads.",
                           describe_locks(thread->locks));
    if (thread->state == THREAD_RUNNING)
        return "Running code needs a kernel thread. If it should be idle, profile it with perf.";
    if (thread->call.kind == CALL_COMPLETION)
        return "These threads wait for asynchronous I/O to complete, and hold a kernel thread each "
               "even on barrow. Let a few collect the completions for all.";
    if (thread->call.kind == CALL_PEER || (snapshot->on_barrow && thread_is_idle(thread)))
        return "These calls wait for another party, such as a lock's holder, a child or a FIFO's "
               "other end, and hold a kernel thread each even on barrow. Find that party.";
    if (thread_is_idle(thread)) return idle_advice(thread);
    if (!strcmp(thread->wait, "stopped")) return STOPPED_ADVICE;
    if (!strcmp(thread->wait, "page fault"))
        return "Threads wait for memory to be read in. Check for swapping, and for a file mapped "
               "from a slow disk.";
    return "The kernel holds these threads. /proc/PID/task/TID/stack shows root where.";
}
