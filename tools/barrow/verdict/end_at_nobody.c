/* Chains that end at a lock or a notice for which no thread is found. */
#include "verdict/endings.h"

#include "base/text.h"
#include "graph/inference.h"
#include "report/describe.h"
#include "target/neighbours.h"
#include "verdict/words.h"

#include <linux/futex.h>

static struct ending with_absent_owner(const struct trouble *trouble) {
    const struct process *process = &trouble->graph->snapshot->process;
    pid_t owner = trouble->root->wait.owner, other = neighbours_known_as(process, owner);
    bool is_private = trouble->threads->example->call.arg[1] & FUTEX_PRIVATE_FLAG;
    struct ending ending = {.kind = "abandoned_lock"};
    if (other && other != process->pid && !is_private) {
        ending.kind = "convoy";
        ending.text = text_format(". It is held by another process, %s.",
                                  follow_process(trouble, other, &ending));
        ending.advice = text_format("Run barrow why %d to see what the holder waits for.", other);
    } else if (other && other != process->pid) {
        ending.text = text_format(". Thread %d of process %d held it when this process was forked, "
                                  "so nothing will unlock this copy.",
                                  owner, other);
        ending.advice = "Take the lock around fork with pthread_atfork, or execute a program "
                        "straight after forking.";
    } else {
        ending.text =
            text_format(". Its holder, thread %d, has exited without unlocking it.", owner);
        struct neighbour self;
        if (!process->core && neighbour_read(process->pid, &self) && self.is_a_fork)
            ending.text = text_format(". Its holder, thread %d, has exited without unlocking it, "
                                      "or held it when this process was forked.",
                                      owner);
        ending.advice = "Unlock on every path out of a thread, or use a robust mutex.";
    }
    return ending;
}

/* Whether some other thread may be at work on what these wait for. An idle one would have begun. */
static bool others_could_help(const struct trouble *trouble) {
    const struct graph *graph = trouble->graph;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        enum wait_type type = node->wait.type;
        if (node->root == trouble->root || type == WAIT_JOIN || node_is_idle(node)) continue;
        if (node->wait.purpose == PURPOSE_RESULT && node_is_stuck(node)) continue;
        if (type == WAIT_RUNNING || node->threads.count > 1) return true;
    }
    return false;
}

/* Threads that run the same code but are somewhere else are the place to look. */
static struct ending not_known(const struct trouble *trouble) {
    const struct graph *graph = trouble->graph;
    const struct node *suspect = NULL;
    size_t best = 1;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        size_t kinship =
            threads_kinship(graph->snapshot, trouble->threads->example, node->threads.example);
        if (node->root == trouble->root || node_is_idle(node) || kinship <= best) continue;
        suspect = node;
        best = kinship;
    }
    struct ending ending = {.kind = "unknown",
                            .text = ". Which thread should end this wait is not known.",
                            .advice = "Read the other threads' stacks with barrow dump, and look "
                                      "for the one that should end this wait."};
    if (!suspect) return ending;
    ending.text = text_format("%s The likeliest, by running the same code, is %s%s, which %s.",
                              ending.text, words_agree(suspect->threads.count, "", "one of "),
                              words_who(graph, &suspect->threads),
                              words_doing(graph, suspect, &suspect->threads));
    if (suspect->wait.type == WAIT_CLIENT)
        ending.advice = "Look for a client that holds something while it is idle, as with a "
                        "transaction left open.";
    link_add(&ending.beyond, &suspect->threads, words_heading(graph, &suspect->threads),
             describe_target(graph->snapshot, suspect->threads.example))
        ->inferred = true;
    return ending;
}

struct ending ending_at_nobody(const struct trouble *trouble) {
    const struct node *root = trouble->root;
    bool is_stuck = node_is_stuck(root);
    if (root->wait.type == WAIT_LOCK && root->wait.owner && is_stuck)
        return with_absent_owner(trouble);
    struct ending ending = {0};
    if (root->wait.type == WAIT_NOTICE && is_stuck && trouble->has_queue)
        ending = ending_at_event_loop(trouble);
    if (ending.kind) return ending;
    if (root->wait.purpose == PURPOSE_RESULT && is_stuck && root->threads.count > 1 &&
        !others_could_help(trouble))
        return (struct ending){.kind = "no_progress",
                               .text = ". No thread is working on it, and none of them is free to, "
                                       "so no thread can make progress.",
                               .advice =
                                   "If a pool's tasks wait for other tasks of the same pool, run "
                                   "those in a pool of their own, or in place. "
                                   "If they meet at a barrier, find the thread that never came."};
    if (!trouble->has_queue) return (struct ending){0};
    if (root->wait.type == WAIT_LOCK && !is_stuck)
        return (struct ending){.kind = "convoy",
                               .text = ", which changes hands but is always wanted.",
                               .advice = "Hold the lock for less time, or split it."};
    if (root->wait.purpose == PURPOSE_POOL && is_stuck)
        return (struct ending){.kind = "exhausted",
                               .text = ". No thread is seen using what was taken from it, so that "
                                       "was probably never given back.",
                               .advice = "Look for a path, such as an error's, that takes from the "
                                         "pool and does not return it."};
    return not_known(trouble);
}
