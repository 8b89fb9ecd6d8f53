/* Each root of the graph and all that waits behind it is one possible trouble. It is told as one
 * chain, from its largest crowd to the root. */
#include "verdict/endings.h"

#include "base/text.h"
#include "graph/purpose.h"
#include "report/causes.h"
#include "report/describe.h"
#include "verdict/queues.h"
#include "verdict/words.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TREES = 64, MOST_TOLD = 5, DEADLOCK_WEIGHT = 1000 };

struct tree {
    const struct node *root, *start;
    size_t behind; /* threads that are not in the root */
    enum queue queue, start_queue;
    bool cycle_moves;
};

bool trouble_matters(const struct trouble *trouble) {
    return trouble->has_queue || trouble->count >= LEAST_CROWD ||
           2 * trouble->count >= trouble->graph->snapshot->count;
}

/* The holders of what others want are not waiting for anything that could be at fault. */
static struct ending ending_at_holder(const struct trouble *trouble) {
    if (!trouble->has_queue) return (struct ending){0};
    const struct looks *looks = trouble->graph->looks;
    const struct thread *holder = trouble->threads->example;
    struct ending ending = {.kind = "convoy",
                            .text = ".",
                            .advice = "Move slow work, above all I/O and sleeps, out from under "
                                      "what the others wait for, or split it."};
    if (looks_show_hot(looks, holder)) {
        ending.text = text_format(", using %s.", words_cpus(conduct_of(looks, holder)->cpus));
        ending.advice = "Profile the holder with perf. If it does not loop for ever, move that "
                        "work out from under the lock.";
    } else if (node_is_idle(trouble->root)) {
        ending.text = ", and so seems to have forgotten to let go.";
        ending.advice = "Unlock on every path, above all before waiting for something else.";
    }
    return ending;
}

static struct ending ending_in_retries(const struct trouble *trouble) {
    const struct node *root = trouble->root;
    if (root->threads.count < LEAST_CROWD || !node_is_stuck(root) ||
        !stack_has_word(root->threads.example->stack, "retry retries retrying backoff reconnect"))
        return (struct ending){0};
    return (struct ending){.kind = "retrying",
                           .text = ", which by its name is a wait between tries. None of them has "
                                   "succeeded while watched.",
                           .advice = "Find out which call fails, in the program's log or with "
                                     "strace -f -Z. Give up after a few tries."};
}

static struct ending ending_in_kernel(const struct trouble *trouble) {
    if (!trouble->has_queue && !(trouble->count >= LEAST_CROWD && node_is_stuck(trouble->root)))
        return (struct ending){0};
    return (struct ending){
        .kind = "unknown",
        .text = ". What that waits for is not known.",
        .advice = trouble->graph->looks->count > 1
                      ? "/proc/PID/task/TID/stack shows root where the kernel holds a thread."
                      : "A core file does not say what a descriptor was. Run barrow why on the "
                        "live process."};
}

static struct ending ending_of(const struct trouble *trouble) {
    switch (trouble->root->wait.type) {
    case WAIT_SERVICE:
    case WAIT_DNS: return ending_at_service(trouble);
    case WAIT_CLIENT: return ending_at_client(trouble);
    case WAIT_PIPE: return ending_at_pipe(trouble);
    case WAIT_CHILD: return ending_at_child(trouble);
    case WAIT_FILE_LOCK: return ending_at_file_lock(trouble);
    case WAIT_FILE: return ending_at_file(trouble);
    case WAIT_FAULT: return ending_at_fault(trouble);
    case WAIT_OTHER: return ending_in_kernel(trouble);
    case WAIT_SLEEP:
        if (!trouble->has_queue) return ending_in_retries(trouble);
        break;
    case WAIT_LOCK:
    case WAIT_NOTICE:
        if (!node_is_idle(trouble->root)) return ending_at_nobody(trouble);
        break;
    default: break;
    }
    return ending_at_holder(trouble);
}

/* "It is held by", up to the holders' names. */
static const char *lead_from(const struct node *node) {
    bool is_lock = node->wait.type == WAIT_LOCK || node->wait.type == WAIT_RUNNING ||
                   node->wait.purpose == PURPOSE_LOCK;
    const char *among = is_lock && node->holders.count > 1 ? " one of" : "";
    if (node_lacks_ps(node)) return "The Ps are held by";
    if (node->wait.type == WAIT_JOIN) return "That is";
    if (!node->inference) return is_lock ? "It is held by" : "That is being worked on by";
    if (!is_lock && !node->wait.purpose) return "They are inferred to depend on";
    const char *verb = node->wait.purpose == PURPOSE_ROOM     ? "be emptied by"
                       : node->wait.purpose == PURPOSE_RESULT ? "come from"
                                                              : "be held by";
    return text_format("It is inferred to %s%s", verb, among);
}

static void add_threads(const struct graph *graph, struct diagnosis *diagnosis,
                        const struct node *from, const struct node *node,
                        const struct group *threads) {
    const char *who = words_who(graph, threads), *doing = words_doing(graph, node, threads);
    struct link *link =
        link_add(diagnosis, threads, words_heading(graph, threads),
                 threads->example->call.socket ? describe_target(graph->snapshot, threads->example)
                                               : words_object(graph, node, threads->example));
    link->is_lock = node->wait.type == WAIT_LOCK;
    link->inferred = from && from->inference;
    if (link->inferred) link->text = text_format("%s (inferred: %s)", link->text, from->inference);
    if (!from)
        diagnosis->text = text_format("%s %s", who, doing);
    else if (diagnosis->link_count <= MOST_TOLD || !node->next)
        diagnosis->text =
            text_format("%s. %s %s, which %s", diagnosis->text, lead_from(from), who, doing);
    else if (diagnosis->link_count == MOST_TOLD + 1)
        diagnosis->text = text_format("%s. The chain goes on", diagnosis->text);
}

static bool is_member(const struct group *group, const struct thread *thread) {
    for (size_t i = 0; i < group->count; i++)
        if (group->members[i] == thread) return true;
    return false;
}

/* The node before one that is in a cycle. */
static const struct node *before(const struct node *node) {
    const struct node *other = node;
    while (other->next != node) other = other->next;
    return other;
}

/* The first link has all who wait in the same code for the same root, even if each has its own lock
 * or its own thread to join. Those who are in a cycle come later. */
static struct group crowd_of(const struct graph *graph, const struct tree *tree) {
    const struct node *start = tree->start;
    struct group crowd = {0};
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        bool is_alike = node->root == start->root && node->next == start->next &&
                        node->wait.type == start->wait.type &&
                        wait_place(node->threads.example) == wait_place(start->threads.example) &&
                        !node->in_cycle;
        if (node != start && !is_alike) continue;
        const struct group *in_cycle = node->in_cycle ? &before(node)->holders : NULL;
        for (size_t i = 0; i < node->threads.count; i++)
            if (!in_cycle || !is_member(in_cycle, node->threads.members[i]))
                group_add(&crowd, node->threads.members[i]);
    }
    if (crowd.count) group_choose_example(&crowd);
    return crowd;
}

static void add_deadlock(const struct graph *graph, const struct tree *tree, struct cases *cases) {
    struct case_made *made =
        case_add(cases, "deadlock", tree->behind + tree->root->threads.count, NULL,
                 "A deadlock never ends by itself. Restart the process, and take these locks in "
                 "one order everywhere.");
    struct diagnosis *diagnosis = &made->diagnosis;
    struct group crowd = crowd_of(graph, tree);
    const struct node *node = tree->start;
    if (crowd.count) add_threads(graph, diagnosis, NULL, node, &crowd);
    for (; !node->in_cycle; node = node->next)
        add_threads(graph, diagnosis, node, node->next, &node->holders);
    /* If the way in is through a thread of the cycle, that thread is not told of twice. */
    const struct node *entrance = node;
    const struct link *last =
        diagnosis->link_count ? &diagnosis->chain[diagnosis->link_count - 1] : NULL;
    bool is_told = last && is_member(&before(entrance)->holders, last->threads.example);
    const char *first = words_who(graph, is_told ? &last->threads : &node->holders);
    do {
        if (is_told && node->next == entrance) break;
        add_threads(graph, diagnosis, diagnosis->link_count ? node : NULL, node->next,
                    &node->holders);
        node = node->next;
    } while (node != entrance);
    if (entrance->next == entrance)
        diagnosis->advice = "A thread locks what it has locked already. Restart the process, and "
                            "unlock first or make the lock recursive.";
    diagnosis->text = text_format("Deadlock: %s. %s %s, which closes the circle.", diagnosis->text,
                                  lead_from(node), first);
    made->crowd = made->root = tree->root->wait.address;
    made->weight += DEADLOCK_WEIGHT;
}

static void add_chain(const struct graph *graph, const struct tree *tree, struct cases *cases) {
    const struct node *root = tree->root, *node = tree->start;
    struct trouble trouble = {graph, root, &root->threads, tree->behind + root->threads.count,
                              tree->queue != QUEUE_NONE};
    for (const struct node *each = node; each->next; each = each->next)
        trouble.threads = &each->holders;
    struct ending ending = ending_of(&trouble);
    if (!ending.kind) return;

    bool blames_holders = !strcmp(ending.kind, "convoy");
    struct case_made *made = case_add(
        cases, ending.kind, blames_holders ? tree->behind + trouble.threads->count : trouble.count,
        NULL, ending.advice);
    struct diagnosis *diagnosis = &made->diagnosis;
    struct group crowd = crowd_of(graph, tree);
    add_threads(graph, diagnosis, NULL, node, &crowd);
    for (; node->next; node = node->next)
        add_threads(graph, diagnosis, node, node->next, &node->holders);
    diagnosis->text = text_format("%s%s", diagnosis->text, ending.text);
    if (root->threads.queued && root->wait.type != WAIT_FILE)
        diagnosis->advice = text_format("%s %s", ending.advice,
                                        cause_advice(graph->snapshot, root->threads.example));
    for (size_t i = 0; i < ending.beyond.link_count; i++)
        *APPEND(diagnosis->chain, diagnosis->link_count) = ending.beyond.chain[i];
    made->crowd = tree->start->wait.object ?: PART(wait_place(crowd.example));
    made->root = root->wait.object ?: root->wait.type == WAIT_FAULT ? WAIT_FAULT : made->crowd;
    made->is_faint = ending.is_faint || tree->queue == QUEUE_FAINT;
    if (!strcmp(ending.kind, "unknown")) made->weight /= 2;
}

/* A chain starts from a queue if there is one, and from a mere join or guess only if those
 * outnumber the threads at the root. */
static void add_to_tree(const struct graph *graph, struct tree *tree, const struct node *node) {
    enum queue queue = queue_at(graph, node);
    if (node_lacks_ps(node) && node->threads.count < node->root->threads.count) queue = QUEUE_NONE;
    tree->root = node->root;
    if (node != node->root) tree->behind += node->threads.count;
    if (queue > tree->queue) tree->queue = queue;
    if (!tree->start ||
        (queue > tree->start_queue &&
         (node->threads.count >= LEAST_CROWD || tree->start == tree->root)) ||
        (tree->start == tree->root && node->threads.count >= tree->root->threads.count &&
         node->threads.count > 1)) {
        tree->start = node;
        tree->start_queue = queue;
    }
    for (size_t i = 0; node->in_cycle && i < node->holders.count; i++)
        tree->cycle_moves |= !looks_show_stuck(graph->looks, node->holders.members[i]);
}

static int by_threads(const void *left, const void *right) {
    const struct tree *a = left, *b = right;
    return DESCENDING(!!a->root, !!b->root) ?: !a->root ? 0
           : DESCENDING(a->root->in_cycle, b->root->in_cycle)
             ?: DESCENDING(a->behind + a->root->threads.count, b->behind + b->root->threads.count);
}

void find_chains(const struct graph *graph, struct cases *cases) {
    struct tree *trees = allocate(graph->count, sizeof *trees);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        add_to_tree(graph, &trees[node->root - graph->nodes], node);
    sort(trees, graph->count, sizeof *trees, by_threads);
    for (size_t i = 0; i < graph->count && i < MOST_TREES && trees[i].root; i++) {
        /* Threads are read at different instants, so busy locks can seem to make a cycle. */
        if (!trees[i].root->in_cycle)
            add_chain(graph, &trees[i], cases);
        else if (!trees[i].cycle_moves)
            add_deadlock(graph, &trees[i], cases);
    }
    free(trees);
}
