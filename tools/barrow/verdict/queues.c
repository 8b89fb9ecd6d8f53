#include "verdict/queues.h"

#include "graph/inference.h"
#include "graph/mentions.h"
#include "verdict/cases.h"

#include <string.h>

#define LONG_FOR_LOCK (120 * MILLISECOND)
#define LONG_FOR_NOTICE (300 * MILLISECOND)

enum { LEAST_BRIEF_QUEUE = 8, MID_REQUEST_DEPTH = 3, DEEP = 12 };

/* The threads of a busy server pass through its locks, but are seen elsewhere too. */
static bool is_always_there(const struct graph *graph, const struct node *node) {
    size_t stayed = 0;
    for (size_t i = 0; i < node->threads.count; i++)
        stayed += !conduct_of(graph->looks, node->threads.members[i])->moved;
    return graph->looks->count > 2 && stayed >= LEAST_BRIEF_QUEUE &&
           4 * stayed >= 3 * node->threads.count;
}

/* A client that has had the last word may be a long poll, or a stream that needs no answers. But if
 * about as many threads are stuck, they are its requests. The kernel does not time a Unix socket,
 * so there it takes a stack too deep for an idle thread. */
bool node_keeps_clients_waiting(const struct graph *graph, const struct node *node) {
    const struct descriptors *descriptors = &graph->looks->descriptors;
    bool is_deep = stack_own_depth(node->threads.example->stack) >= DEEP;
    size_t owed = 0, count = node->threads.count;
    for (size_t i = 0; i < descriptors->socket_count; i++) {
        const struct socket *socket = descriptors->sockets[i];
        bool spoke_last =
            socket->received && (socket->received_at > socket->sent_at || !socket->sent);
        /* An answer and the next request may fall within one of the kernel's ticks. */
        bool may_have = is_deep && socket->received_at == socket->sent_at;
        owed += socket->role == SOCKET_ACCEPTED && (spoke_last || may_have) &&
                (!socket->timed || socket_quiet_for(socket) >= SECOND);
    }
    return owed >= LEAST_CROWD && count <= 2 * owed && (owed <= 2 * count || is_deep);
}

/* Where a thread of the same kind waits for its next request shows how deep an idle one's stack is.
 */
static bool is_mid_request(const struct graph *graph, const struct node *node) {
    const struct thread *waiter = node->threads.example;
    if (thread_is_below_its_idle_wait(graph->snapshot, waiter) ||
        node_keeps_clients_waiting(graph, node))
        return true;
    for (const struct node *other = graph->nodes; other < graph->nodes + graph->count; other++) {
        const struct thread *idler = other->threads.example;
        if (other->wait.purpose != PURPOSE_WORK &&
            (other->wait.type != WAIT_CLIENT || other->wait.for_writing))
            continue;
        size_t kinship = threads_kinship(graph->snapshot, waiter, idler);
        if (kinship > 1 && stack_own_depth(waiter->stack) >= kinship + MID_REQUEST_DEPTH &&
            stack_own_depth(waiter->stack) > stack_own_depth(idler->stack))
            return true;
    }
    return false;
}

/* Many servers let one worker at a time wait for work, and the rest wait for their turn to. */
static bool takes_turns_idling(const struct graph *graph, const struct node *node) {
    return node->next && node_is_idle(node->next) && node->next->wait.type != WAIT_FOR_EVER &&
           threads_kinship(graph->snapshot, node->threads.example, node->holders.example) > 0;
}

static enum queue at_lock(const struct graph *graph, const struct node *node) {
    bool is_crowd = node->threads.count >= LEAST_CROWD;
    if (takes_turns_idling(graph, node)) return QUEUE_NONE;
    /* A lock that records no holder may be in use as a signal, but an rwlock is not. */
    const char *kind = node->threads.example->futex.kind;
    bool is_held = node->wait.owner || (kind && !strcmp(kind, "rwlock"));
    if (node_is_stuck(node) && (is_crowd || (is_held && graph->looks->count > 1)))
        return QUEUE_CLEAR;
    if (is_crowd && node->mean_wait >= LONG_FOR_LOCK) return QUEUE_CLEAR;
    return is_always_there(graph, node) ? QUEUE_FAINT : QUEUE_NONE;
}

enum queue queue_at(const struct graph *graph, const struct node *node) {
    if (node_lacks_ps(node)) return node->threads.count >= LEAST_CROWD ? QUEUE_CLEAR : QUEUE_NONE;
    if (node->wait.type == WAIT_RUNNING) return node->next ? QUEUE_CLEAR : QUEUE_NONE;
    if (node->wait.type == WAIT_LOCK) return at_lock(graph, node);
    if (node->wait.type != WAIT_NOTICE || node_is_idle(node) || node->threads.count < LEAST_CROWD)
        return QUEUE_NONE;
    if (takes_turns_idling(graph, node)) return QUEUE_NONE;
    if (!node->wait.purpose)
        return node_is_stuck(node) && is_mid_request(graph, node) ? QUEUE_CLEAR : QUEUE_NONE;
    if (node_is_stuck(node) || node->mean_wait >= LONG_FOR_NOTICE) return QUEUE_CLEAR;
    return node->wait.purpose != PURPOSE_RESULT && is_always_there(graph, node) ? QUEUE_FAINT
                                                                                : QUEUE_NONE;
}
