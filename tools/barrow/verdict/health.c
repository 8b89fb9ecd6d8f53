/* What to say when no trouble has been traced. That is "healthy" only if the process's clients are
 * being served. */
#include "verdict/cases.h"

#include "base/text.h"
#include "verdict/queues.h"
#include "verdict/words.h"

#define IGNORED_FOR SECOND

enum { MOST_TOLD = 2, MINOR_SHARE = 10, LEAST_BUSY = 8 };

struct neglect {
    size_t unaccepted, unread;
    uint16_t port;
};

static void count_unaccepted(const struct sockets *sockets, const struct socket *listener,
                             struct neglect *neglect) {
    for (size_t i = 0; i < sockets->count; i++) {
        const struct socket *socket = sockets->all[i];
        if (socket->inode || socket->role != SOCKET_ACCEPTED ||
            socket->local_port != listener->local_port || socket_quiet_for(socket) < IGNORED_FOR)
            continue;
        neglect->unaccepted++;
        neglect->port = socket->local_port;
    }
}

static struct neglect neglect_in(const struct graph *graph) {
    const struct descriptors *descriptors = &graph->looks->descriptors;
    struct neglect neglect = {0};
    for (size_t i = 0; i < descriptors->socket_count; i++) {
        const struct socket *socket = descriptors->sockets[i];
        if (socket->role == SOCKET_LISTENING && socket->protocol == SOCKET_TCP && socket->unread)
            count_unaccepted(sockets_of(&graph->snapshot->process), socket, &neglect);
        if (socket->role != SOCKET_ACCEPTED || socket_quiet_for(socket) < IGNORED_FOR ||
            socket->hung_up)
            continue;
        neglect.unread += socket->unread > 0;
        if (socket->unread) neglect.port = socket->local_port;
    }
    return neglect;
}

static const char *complaint_of(const struct graph *graph, const struct neglect *neglect,
                                const struct node *suspect) {
    if (neglect->unaccepted >= LEAST_CROWD)
        return text_format("%s to our port %u wait to be accepted",
                           text_count(neglect->unaccepted, "connection"), neglect->port);
    if (neglect->unread >= LEAST_CROWD)
        return text_format("%s on our port %u have sent what nobody reads",
                           text_count(neglect->unread, "client"), neglect->port);
    if (suspect && node_keeps_clients_waiting(graph, suspect))
        return "Our clients wait for answers";
    return NULL;
}

/* The largest group that gets nowhere, and is not known to be idle. */
static const struct node *suspect_in(const struct graph *graph) {
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node_is_stuck(node) && !node_is_idle(node) && node->wait.type != WAIT_CLIENT &&
            node->wait.type != WAIT_JOIN)
            return node;
    return NULL;
}

static const char *sentence_about(const struct graph *graph, const struct node *node) {
    return text_format("%s %s", words_who(graph, &node->threads),
                       words_doing(graph, node, &node->threads));
}

static struct diagnosis untraced(const struct graph *graph, const char *complaint,
                                 const struct node *suspect) {
    struct diagnosis diagnosis = {
        .kind = "unknown",
        .text = text_format("%s, and the cause is not known.", complaint),
        .advice = "Read the stacks of the threads that should serve them with barrow dump."};
    if (!suspect) return diagnosis;
    diagnosis.count = suspect->threads.count;
    diagnosis.text =
        text_format("%s Meanwhile %s.", diagnosis.text, sentence_about(graph, suspect));
    link_add(&diagnosis, &suspect->threads, words_heading(graph, &suspect->threads), NULL)
        ->inferred = true;
    return diagnosis;
}

static const char *opening_of(const struct graph *graph) {
    size_t busy = 0;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        busy += node->wait.type == WAIT_RUNNING ? node->threads.count : 0;
    if (graph->looks->count == 1)
        return "Healthy, as far as one look can tell: no thread is seen to be stuck.";
    return text_format(
        "Healthy: nothing is seen to be stuck, leaking or hogging a CPU. The process uses %s%s.",
        words_cpus(graph->looks->cpus),
        busy >= LEAST_BUSY
            ? text_format(", and %s are running or ready to", text_count(busy, "thread"))
            : "");
}

struct diagnosis health_of(const struct graph *graph) {
    const struct snapshot *snapshot = graph->snapshot;
    const struct node *suspect = suspect_in(graph);
    struct neglect neglect = neglect_in(graph);
    const char *complaint = complaint_of(graph, &neglect, suspect);
    if (complaint) return untraced(graph, complaint, suspect);

    struct diagnosis health = {.kind = "healthy",
                               .text = opening_of(graph),
                               .advice = "",
                               .count = snapshot->count - snapshot->coroutines};
    for (const struct node *node = graph->nodes;
         node < graph->nodes + graph->count && health.link_count < MOST_TOLD; node++) {
        if (node->threads.count < LEAST_CROWD ||
            node->threads.count * MINOR_SHARE < snapshot->count)
            break;
        if (node->threads.example->language.is_housekeeper || node->threads.example->is_coroutine)
            continue;
        link_add(&health, &node->threads, words_heading(graph, &node->threads), NULL);
        if (node_is_idle(node) || node_is_stuck(node))
            health.text = text_format("%s %s%s.", health.text, sentence_about(graph, node),
                                      node_is_idle(node) ? "" : ", and are taken to be idle");
    }
    return health;
}
