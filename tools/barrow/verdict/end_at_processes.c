/* Chains that end at a pipe, a child or a file's lock. */
#include "verdict/endings.h"

#include "base/text.h"
#include "target/neighbours.h"
#include "verdict/words.h"

#include <inttypes.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define LONG_WAIT (300 * MILLISECOND)

static bool is_held_up(const struct trouble *trouble) {
    const struct node *root = trouble->root;
    return trouble->has_queue || (trouble_matters(trouble) && node_is_stuck(root)) ||
           (root->threads.count >= 2 * LEAST_CROWD && root->mean_wait >= LONG_WAIT);
}

static pid_t other_end_of(const struct snapshot *snapshot, const struct call *call) {
    if (call->channel == CHANNEL_DEVICE) return 0;
    if (!call->socket) return other_holder_of(&snapshot->process, call->target, !call->for_writing);
    return other_holder_of(&snapshot->process,
                           text_format("socket:[%" PRIu64 "]", call->socket->peer_inode), true);
}

struct ending ending_at_pipe(const struct trouble *trouble) {
    const struct snapshot *snapshot = trouble->graph->snapshot;
    const struct call *call = &trouble->threads->example->call;
    bool writes = trouble->root->wait.for_writing;
    if (!is_held_up(trouble) && !(writes && node_is_stuck(trouble->root)))
        return (struct ending){0};
    if (call_kind_of(call->number) == CALL_FILE && call->kind == CALL_PEER)
        return (struct ending){
            .kind = "pipe",
            .text = ", whose other end nobody has opened.",
            .advice = "Start the program that should use the FIFO, or open it with O_NONBLOCK."};
    if (call->channel == CHANNEL_DEVICE && !writes && !trouble->has_queue)
        return (struct ending){0};
    pid_t other = other_end_of(snapshot, call);
    bool is_ours = other == snapshot->process.pid;
    /* Reading is how a filter waits for input, and how some pools wait for work. */
    if (!writes && !trouble->has_queue && (is_ours || trouble->root->objects < LEAST_CROWD))
        return (struct ending){0};

    struct ending ending = {.kind = "pipe"};
    const char *who = !other    ? NULL
                      : is_ours ? "this process itself"
                                : follow_process(trouble, other, &ending);
    const char *state = call->channel == CHANNEL_DEVICE
                            ? (writes ? "takes no more" : "gives nothing")
                        : writes ? "is full"
                                 : "is empty";
    ending.text = trouble->threads->targets_differ ? text_format(", and each %s.", state)
                                                   : text_format(", which %s.", state);
    if (who)
        ending.text = text_format("%s At the other end%s is %s.", ending.text,
                                  trouble->threads->targets_differ ? " of one" : "", who);
    ending.advice = ending.advice
                        ?: writes
                           ? "Get the reader going again, or restart it. Write logs without "
                             "blocking, or from a thread of their own."
                           : "Find out why the writer sends nothing, and read with a timeout.";
    return ending;
}

static pid_t awaited_child(const struct process *process, const struct call *call) {
    pid_t inner = call->number == SYS_wait4                             ? (pid_t)call->arg[0]
                  : call->number == SYS_waitid && call->arg[0] == P_PID ? (pid_t)call->arg[1]
                                                                        : 0;
    if (inner > 0) return neighbours_known_as(process, inner);
    struct pids children = !process->core ? neighbours_children_of(process->pid) : (struct pids){0};
    return children.count ? children.all[0] : 0;
}

struct ending ending_at_child(const struct trouble *trouble) {
    size_t count = trouble->threads->count;
    if (!node_is_stuck(trouble->root) && !is_held_up(trouble)) return (struct ending){0};
    struct ending ending = {.kind = "child"};
    pid_t child =
        awaited_child(&trouble->graph->snapshot->process, &trouble->threads->example->call);
    const char *who = child ? follow_process(trouble, child, &ending) : NULL;
    /* A supervisor waits for its children all its life. */
    if (!ending.advice && !trouble->has_queue && trouble->count < LEAST_CROWD)
        return (struct ending){0};
    ending.text = node_is_stuck(trouble->root) ? " that does not exit." : " that is slow to exit.";
    if (who)
        ending.text = text_format("%s %s %s.", ending.text,
                                  words_agree(count, "It is", "One of the children is"), who);
    ending.advice = ending.advice
                        ?: "Find out what the command waits for. Give it a time limit, and limit "
                           "how many run at once.";
    return ending;
}

struct ending ending_at_file_lock(const struct trouble *trouble) {
    if (!is_held_up(trouble)) return (struct ending){0};
    const struct process *process = &trouble->graph->snapshot->process;
    struct ending ending = {.kind = "file_lock", .text = "."};
    pid_t holder = neighbours_locker_of(process, trouble->threads->example->call.descriptor);
    if (holder == process->pid)
        ending.text = ". This process holds that lock itself, through another descriptor.";
    else if (holder)
        ending.text = text_format(". It is held by %s.", follow_process(trouble, holder, &ending));
    ending.advice =
        ending.advice
            ?: "Have the holder let go of the lock, or end it. lslocks lists the locks on files.";
    return ending;
}
