/* Each thread is weighed as the holder, and the node of the best is taken. In order, it counts that
 * its code or stack has the lock's address; that it is held up itself; and that it ran the same
 * code as the waiters, for longest. If threads of different nodes are equally likely and are
 * strangers to the waiters, no edge is drawn. */
#include "graph/inference.h"

#include "graph/mentions.h"
#include "graph/purpose.h"

#define SAME_MOMENT (200 * MILLISECOND)

enum { MOST_INFERRED = 32, MOST_SEARCHED = 500 };

enum suspicion {
    INNOCENT, /* it has nothing to do */
    RESTING,  /* it sleeps, or waits for its client, perhaps with something in hand */
    WORKING,
    HELD_UP,
};

struct case_against {
    bool mentions;
    enum suspicion suspicion;
    size_t kinship;
};

static const char *outer_function(const struct stack *stack, size_t *depth) {
    while (*depth > 0)
        if (!stack->frames[--*depth]->system) return stack->frames[*depth]->function;
    return NULL;
}

/* Without symbols a function is known only by the place in it, which differs where two threads
 * part. So two nameless frames that were called from one place count as one function. */
static size_t stacks_in_common(const struct stack *a, const struct stack *b) {
    size_t count = 0, in_a = a->depth, in_b = b->depth;
    for (const char *x, *y; (x = outer_function(a, &in_a)) && (y = outer_function(b, &in_b));
         count++)
        if (x != y) return count + (count && !a->frames[in_a]->named && !b->frames[in_b]->named);
    return count;
}

size_t stack_own_depth(const struct stack *stack) { return stacks_in_common(stack, stack); }

/* The function in which a thread began. Its unwind table bounds it, even where it has no name. */
static uint64_t entry_of(const struct snapshot *snapshot, const struct thread *thread) {
    static struct map known;
    const struct trace *trace = thread->trace;
    if (!trace || !trace->complete || thread->language.language) return 0;
    struct map_entry *entry = map_insert(&known, &(uintptr_t){PART(trace)}, sizeof(uintptr_t));
    for (size_t i = trace->depth; !entry->value && i-- > 0;)
        if (!symbols_of_address(&snapshot->modules, trace->addresses[i])->frames[0]->system)
            entry->value =
                (void *)unwind_function_at(&snapshot->modules, trace->addresses[i]).start;
    return (uintptr_t)entry->value;
}

size_t threads_kinship(const struct snapshot *snapshot, const struct thread *a,
                       const struct thread *b) {
    uint64_t entry = entry_of(snapshot, a);
    return stacks_in_common(a->stack, b->stack) ?: entry && entry == entry_of(snapshot, b);
}

static enum suspicion suspicion_of(const struct graph *graph, const struct thread *thread) {
    const struct node *node = graph_node_of(graph, thread);
    const struct wait *wait = &node->wait;
    if (thread->language.is_housekeeper || thread->is_coroutine) return INNOCENT;
    if (looks_show_hot(graph->looks, thread)) return HELD_UP;
    if (node_is_idle(node)) return INNOCENT;
    bool is_stuck = looks_show_stuck(graph->looks, thread);
    switch (wait->type) {
    case WAIT_SLEEP:
    case WAIT_JOIN: return RESTING;
    case WAIT_NOTICE:
        if (!wait->purpose) return RESTING;
        break;
    case WAIT_CLIENT:
    case WAIT_PIPE:
        if (!wait->for_writing) return RESTING;
        break;
    default: break;
    }
    return is_stuck ? HELD_UP : WORKING;
}

static bool is_exclusive(const struct node *node) {
    return node->wait.type == WAIT_LOCK || node->wait.purpose == PURPOSE_LOCK;
}

/* Whoever has what others wait for took it before they began to wait. The workers of an idle pool
 * began before their busy fellows did. */
static bool came_first(const struct node *node, const struct thread *thread) {
    int64_t waited = wait_length(thread);
    return waited == UNKNOWN_TIME || waited + SAME_MOMENT >= node->mean_wait;
}

static bool is_credible(const struct node *node, const struct thread *thread,
                        const struct case_against *that) {
    bool is_held_up = that->suspicion == HELD_UP;
    size_t depth = stack_own_depth(node->threads.example->stack);
    if (node->wait.type == WAIT_RUNNING) return is_held_up && thread->state > THREAD_RUNNABLE;
    if (that->mentions && that->suspicion != INNOCENT && (is_exclusive(node) || node->wait.purpose))
        return true;
    if (is_exclusive(node))
        return that->kinship ? that->suspicion != INNOCENT || that->kinship + 1 >= depth
                             : is_held_up && came_first(node, thread);
    switch (node->wait.purpose) {
    case PURPOSE_POOL:
        return that->kinship
                   ? that->suspicion > RESTING || (that->suspicion && that->kinship + 2 >= depth)
                   : is_held_up && came_first(node, thread);
    case PURPOSE_ROOM:
    case PURPOSE_RESULT: return is_held_up || (that->suspicion == WORKING && that->kinship);
    default: return is_held_up && (that->kinship || that->mentions) && came_first(node, thread);
    }
}

static int compare(const struct case_against *a, const struct case_against *b) {
    return DESCENDING(b->mentions, a->mentions) ?: DESCENDING(!!b->kinship, !!a->kinship)
           ?: DESCENDING(b->suspicion, a->suspicion) ?: DESCENDING(b->kinship, a->kinship);
}

/* Threads that are in line behind the waiters cannot be what they wait for, unless it is a lock. */
static bool is_behind(const struct node *other, const struct node *node) {
    for (int steps = 0; other && steps < MOST_INFERRED; other = other->next, steps++)
        if (other == node) return true;
    return false;
}

static bool could_hold(const struct node *other, const struct node *node) {
    if (other == node || (other->wait.address && other->wait.address == node->wait.address))
        return false;
    return !is_behind(other, node) ||
           (node->wait.type == WAIT_LOCK && other->wait.type == WAIT_LOCK);
}

static const char *grounds_of(const struct case_against *that) {
    if (that->mentions) return "its code uses it";
    return that->kinship ? "same code, not waiting there" : "nothing else is held up";
}

static void infer_edge(const struct graph *graph, struct node *node) {
    const struct thread *waiter = node->threads.example;
    struct case_against best = {0};
    struct group holders = {0};
    struct node *chosen = NULL;
    size_t searches = node->objects == 1 && node_is_stuck(node) && node->wait.address &&
                              !waiter->language.wait.kind
                          ? MOST_SEARCHED
                          : 0;
    bool is_tied = false;
    /* The smallest come first: holders are few, and the searches may run out. */
    for (struct node *other = graph->nodes + graph->count; other-- > graph->nodes;) {
        for (size_t i = 0; i < other->threads.count && could_hold(other, node); i++) {
            const struct thread *thread = other->threads.members[i];
            struct case_against that = {false, suspicion_of(graph, thread),
                                        threads_kinship(graph->snapshot, waiter, thread)};
            if (that.suspicion != INNOCENT && searches && searches--)
                that.mentions = thread_mentions(graph->snapshot, thread, node->wait.address);
            if (!is_credible(node, thread, &that)) continue;
            int order = chosen ? compare(&that, &best) : 1;
            if (order < 0) continue;
            if (order > 0 || other != chosen) holders = (struct group){0};
            is_tied = order == 0 && (is_tied || other != chosen);
            best = that;
            chosen = other;
            group_add(&holders, thread);
        }
    }
    if (!chosen || (is_tied && !best.kinship && !best.mentions)) return;
    group_choose_example(&holders);
    node->next = chosen;
    node->holders = holders;
    node->inference = grounds_of(&best);
}

static bool lacks_edge(const struct graph *graph, const struct node *node) {
    if (node->next || node->wait.owner) return false;
    if (node->wait.type == WAIT_RUNNING)
        return looks_show_hot(graph->looks, node->threads.example) &&
               stack_spins(node->threads.example->stack);
    if (node->wait.type == WAIT_LOCK) return node->stuck > 0;
    if (node->wait.type != WAIT_NOTICE || node->wait.purpose == PURPOSE_WORK) return false;
    return node->wait.purpose || node_is_stuck(node);
}

void infer_edges(struct graph *graph) {
    for (size_t i = 0, inferred = 0; i < graph->count && inferred < MOST_INFERRED; i++) {
        if (!lacks_edge(graph, &graph->nodes[i])) continue;
        infer_edge(graph, &graph->nodes[i]);
        inferred++;
    }
}
