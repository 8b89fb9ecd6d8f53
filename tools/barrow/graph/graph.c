#include "graph/graph.h"

#include "graph/inference.h"
#include "report/describe.h"

#include <stdlib.h>

/* Threads that share a lock, a peer or a mount are one node wherever they wait. The rest are told
 * apart by their code: each may have a condition, a pipe or a child of its own. */
static struct group_key key_of(const struct thread *thread, const struct wait *wait) {
    struct group_key key = {{wait->type, wait->for_writing, wait->object}};
    if (wait->type == WAIT_RUNNING)
        key.parts[2] = PART(describe_innermost(thread->stack));
    else if (wait->type == WAIT_FAULT || wait->type == WAIT_FILE)
        key.parts[1] = 0;
    else if (!wait->object || wait->type == WAIT_PIPE)
        key.parts[2] = PART(wait_place(thread));
    key.parts[3] = wait->purpose;
    return key;
}

void group_choose_example(struct group *group) {
    struct map counts = {0};
    size_t most = 0;
    const struct stack *commonest = NULL;
    for (size_t i = 0; i < group->count; i++) {
        const struct stack *stack = group->members[i]->stack;
        struct map_entry *entry = map_insert(&counts, &(uintptr_t){PART(stack)}, sizeof(uintptr_t));
        entry->value = (void *)((size_t)entry->value + 1);
        size_t votes = stack->depth ? 1 + (size_t)entry->value : 1;
        if (votes > most) most = votes, commonest = stack;
    }
    map_clear(&counts);
    for (size_t i = 0; i < group->count; i++) {
        const struct thread *thread = group->members[i];
        if (thread->stack == commonest &&
            (group->example->stack != commonest || thread->waited > group->example->waited))
            group->example = thread;
    }
}

static void add_nodes(struct graph *graph) {
    const struct snapshot *snapshot = graph->snapshot;
    struct map positions = {0}, addresses = {0}; /* positions are counted from 1 */
    for (const struct thread *thread = snapshot->threads;
         thread < snapshot->threads + snapshot->count; thread++) {
        struct wait wait = wait_of(snapshot, thread);
        struct group_key key = key_of(thread, &wait);
        struct map_entry *position = map_insert(&positions, &key, sizeof key);
        if (!position->value) {
            APPEND(graph->nodes, graph->count)->longest_wait = UNKNOWN_TIME;
            position->value = (void *)graph->count;
        }
        struct node *node = &graph->nodes[(size_t)position->value - 1];
        /* The lock may have changed hands while its waiters were read. The last word stands. */
        if (!node->threads.count || wait.owner) node->wait = wait;
        group_add(&node->threads, thread);
        node->stuck += looks_show_stuck(graph->looks, thread);
        if (wait_length(thread) > node->longest_wait) node->longest_wait = wait_length(thread);
        node->mean_wait += (wait_length(thread) - node->mean_wait) / (int64_t)node->threads.count;
        size_t known = addresses.count;
        map_insert(&addresses, (uint64_t[]){PART(position), wait.address ?: wait.object},
                   2 * sizeof(uint64_t));
        node->objects += addresses.count - known;
    }
    map_clear(&positions);
    map_clear(&addresses);
}

static int by_size(const void *left, const void *right) {
    const struct group *a = &((const struct node *)left)->threads,
                       *b = &((const struct node *)right)->threads;
    return DESCENDING(a->count, b->count) ?: DESCENDING(b->members[0], a->members[0]);
}

/* A holder that waits for its own lock has either just let go of it, or never will. */
static void add_recorded_edge(const struct graph *graph, struct node *node) {
    const struct thread *owner = snapshot_find(graph->snapshot, node->wait.owner);
    if (!owner) return;
    struct node *next = graph_node_of(graph, owner);
    if (next == node && !looks_show_stuck(graph->looks, owner)) return;
    node->next = next;
    group_add(&node->holders, owner);
}

/* A G that sleeps in a page fault keeps its P for a while, which others then wait for. */
static void add_edges_to_faults(const struct graph *graph) {
    struct node *end = graph->nodes + graph->count, *faults = graph->nodes;
    while (faults < end && faults->wait.type != WAIT_FAULT) faults++;
    if (faults == end || !graph->snapshot->on_barrow ||
        graph->looks->cpus > 0.5 * graph->snapshot->summary.maxprocs)
        return;
    for (struct node *node = graph->nodes; node < end; node++) {
        if (node->threads.example->state != THREAD_RUNNABLE) continue;
        node->next = faults;
        node->holders = faults->threads;
    }
}

static void find_root(struct node *start) {
    static struct node on_path;
    struct node *node = start;
    for (; !node->root && node->next; node = node->next) node->root = &on_path;
    struct node *root = node->root && node->root != &on_path ? node->root : node;
    if (node->root == &on_path)
        for (; !node->in_cycle; node = node->next) node->in_cycle = true;
    for (node = start; node && node->root != root; node = node->next) node->root = root;
}

struct graph graph_of(const struct looks *looks, const struct snapshot *snapshot) {
    struct graph graph = {looks, snapshot,
                          .node_of = allocate(snapshot->count, sizeof(struct node *))};
    add_nodes(&graph);
    sort(graph.nodes, graph.count, sizeof *graph.nodes, by_size);
    struct node *end = graph.nodes + graph.count;
    for (struct node *node = graph.nodes; node < end; node++) {
        group_choose_example(&node->threads);
        for (size_t i = 0; i < node->threads.count; i++)
            graph.node_of[node->threads.members[i] - snapshot->threads] = node;
    }
    for (struct node *node = graph.nodes; node < end; node++) add_recorded_edge(&graph, node);
    add_edges_to_faults(&graph);
    infer_edges(&graph);
    for (struct node *node = graph.nodes; node < end; node++) find_root(node);
    return graph;
}

struct node *graph_node_of(const struct graph *graph, const struct thread *thread) {
    return graph->node_of[thread - graph->snapshot->threads];
}

bool node_is_stuck(const struct node *node) { return 2 * node->stuck >= node->threads.count; }

bool node_is_idle(const struct node *node) {
    const struct wait *wait = &node->wait;
    return wait->type == WAIT_EVENTS || wait->type == WAIT_FOR_EVER ||
           wait->purpose == PURPOSE_WORK;
}

bool node_lacks_ps(const struct node *node) {
    return node->wait.type == WAIT_RUNNING && node->next && !node->inference;
}
