/* Chains that end at a socket: a service that we call, DNS, or our own clients. */
#include "verdict/endings.h"

#include "base/text.h"
#include "verdict/words.h"

#include <inttypes.h>

#define SLOW_ANSWER (300 * MILLISECOND) /* the mean age of calls that take twice as long */

enum { LEAST_SLOW_CALLS = 8, LEAST_SILENT_CLIENTS = 20, LEAST_RESTING_CLIENTS = 100 };

struct tally {
    size_t asked, unread, unaccepted, retransmitting, never_answered;
};

static struct tally tally_of(const struct trouble *trouble) {
    const struct group *threads = &trouble->root->threads;
    const struct sockets *sockets = trouble->graph->snapshot->sockets;
    struct tally tally = {0};
    for (size_t i = 0; i < threads->count; i++) {
        const struct socket *socket = threads->members[i]->call.socket;
        if (!socket) continue;
        const struct socket *other = sockets_other_end(sockets, socket);
        tally.asked += socket_awaits_answer(socket) || socket->received == 0;
        tally.unread += other && other->unread;
        tally.unaccepted += other && !other->inode;
        tally.retransmitting += socket->retransmits > 0;
        tally.never_answered += socket->timed && socket->sent == 0;
    }
    return tally;
}

static const char *evidence_of(const struct tally *tally, size_t count) {
    if (2 * tally->unaccepted > count)
        return text_format(" It has not accepted %s.",
                           words_agree(count, "the connection", "their connections"));
    if (2 * tally->unread > count) return " It has not read what was sent.";
    if (2 * tally->retransmitting > count)
        return " Packets to it are lost: TCP is sending them again.";
    return "";
}

static const char *server_behind(const struct trouble *trouble, const struct socket *socket,
                                 struct ending *ending) {
    const struct snapshot *snapshot = trouble->graph->snapshot;
    const struct socket *other = sockets_other_end(snapshot->sockets, socket);
    if (!other || !other->inode) other = sockets_listener_for(snapshot->sockets, socket);
    if (!other) return "";
    pid_t pid = other_holder_of(&snapshot->process,
                                text_format("socket:[%" PRIu64 "]", other->inode), true);
    if (pid == snapshot->process.pid) return " That address is this process's own.";
    return pid ? text_format(" It is served by %s.", follow_process(trouble, pid, ending)) : "";
}

/* Our own port has served others, and so would serve these calls if any worker were free. */
static bool calls_itself(const struct trouble *trouble, const struct socket *socket) {
    const struct descriptors *ours = &trouble->graph->looks->descriptors;
    const struct socket *listener = sockets_listener_for(trouble->graph->snapshot->sockets, socket);
    bool listens = false;
    size_t accepted = 0;
    for (size_t i = 0; listener && i < ours->socket_count; i++) {
        listens |= ours->sockets[i]->inode == listener->inode;
        accepted +=
            ours->sockets[i]->role == SOCKET_ACCEPTED && ours->sockets[i]->local == socket->peer;
    }
    return listens && listener->unread && 2 * accepted >= trouble->root->threads.count;
}

struct ending ending_at_service(const struct trouble *trouble) {
    const struct node *root = trouble->root;
    const struct socket *socket = trouble->threads->example->call.socket;
    size_t count = root->threads.count;
    struct tally tally = tally_of(trouble);
    bool is_dns = root->wait.type == WAIT_DNS, is_stuck = node_is_stuck(root);
    bool is_owed = !socket || root->wait.for_writing || 2 * tally.asked >= count;
    bool is_slow =
        root->mean_wait >= SLOW_ANSWER && (count >= LEAST_SLOW_CALLS || trouble->has_queue);
    bool is_ignored = tally.unread || tally.retransmitting || (socket && socket->connecting);
    /* One thread that listens to a peer for hours is ordinary, unless it keeps others waiting. */
    if (!trouble->has_queue &&
        !(is_owed ? (is_stuck && (trouble_matters(trouble) || is_ignored)) || is_slow
                  : is_stuck && count >= LEAST_SLOW_CALLS))
        return (struct ending){0};

    if (is_stuck && socket && calls_itself(trouble, socket))
        return (struct ending){.kind = "deadlock",
                               .text = ", which is this process's own port. Its workers are all "
                                       "waiting for it, so none is left to accept their calls.",
                               .advice = "Call the code directly rather than through the port, or "
                                         "serve such calls from a pool of their own."};
    struct ending ending = {.kind = is_dns ? "dns" : is_stuck ? "hung_peer" : "slow_peer"};
    const char *state = "does not answer";
    if (!is_stuck)
        state = "is slow: calls end, by an answer or a timeout, but more keep waiting";
    else if (socket && socket->connecting)
        state = "does not take the connection: it is unreachable, or its backlog is full";
    else if (root->wait.for_writing)
        state = "has stopped reading";
    else if (!is_owed)
        state = "has sent something and then gone silent";
    ending.text = text_format(", which %s.%s%s", state, evidence_of(&tally, count),
                              socket ? server_behind(trouble, socket, &ending) : "");
    const char *peer = socket && socket->peer ? socket->peer : "the name server";
    if (is_dns)
        ending.advice = text_format("Check %s and the process's /etc/resolv.conf. Cache lookups, "
                                    "and lower the timeout option there.",
                                    peer);
    else
        ending.advice = text_format(
            "%sCheck the service at %s. Give calls to it a timeout, and limit how many are made at "
            "once.",
            is_owed ? "" : "If these connections are meant to be quiet, nothing is wrong. ", peer);
    return ending;
}

struct ending ending_at_client(const struct trouble *trouble) {
    const struct node *root = trouble->root;
    size_t count = trouble->threads->count, silent = tally_of(trouble).never_answered;
    if (root->wait.for_writing) {
        if (!trouble->has_queue && root->stuck < LEAST_CROWD) return (struct ending){0};
        return (struct ending){.kind = "slow_clients",
                               .text = text_format(", which %s not read what is sent.",
                                                   words_agree(count, "does", "do")),
                               .advice = "Set a send timeout, and close clients that fall behind. "
                                         "Hold no lock while sending."};
    }
    if (trouble->has_queue)
        return (struct ending){
            .kind = "convoy",
            .text = text_format(", which %s nothing.", words_agree(count, "sends", "send")),
            .advice = "Something is held while a client is awaited, as in a transaction left open. "
                      "Find that client, and "
                      "limit how long one may stay idle while it holds anything."};
    /* Clients that have been served may be a pool of connections at rest, so it takes more of them.
     */
    bool are_silent = 2 * silent > count;
    if (!node_is_stuck(root) ||
        root->stuck < (are_silent ? LEAST_SILENT_CLIENTS : LEAST_RESTING_CLIENTS))
        return (struct ending){0};
    return (struct ending){
        .kind = "idle_clients",
        .text = text_format(", which stay connected and send %s. Each keeps a thread. No service "
                            "that we call is at fault.",
                            are_silent ? "no whole request" : "nothing"),
        .advice =
            "Set an idle timeout on client connections, and limit how many one client may open."};
}

static bool has_a_reader(const struct graph *graph, const char *peer) {
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (node->wait.type == WAIT_SERVICE && node->wait.object == PART(peer)) return true;
    return false;
}

struct ending ending_at_event_loop(const struct trouble *trouble) {
    const struct looks *looks = trouble->graph->looks;
    struct map counts = {0};
    const struct socket *worst = NULL;
    size_t most = 0;
    for (size_t i = 0; i < looks->descriptors.socket_count; i++) {
        const struct socket *socket = looks->descriptors.sockets[i];
        int64_t quiet = socket_quiet_for(socket);
        bool is_owed = socket->sent &&
                       (socket->sent_at > socket->received_at || !socket->received) &&
                       quiet >= looks->span;
        if (socket->role != SOCKET_DIALLED || socket->protocol != SOCKET_TCP ||
            !(is_owed || socket->connecting))
            continue;
        struct map_entry *entry = map_insert(&counts, &socket->peer, sizeof socket->peer);
        entry->value = (void *)((size_t)entry->value + 1);
        if ((size_t)entry->value > most) most = (size_t)entry->value, worst = socket;
    }
    map_clear(&counts);
    if (!worst || has_a_reader(trouble->graph, worst->peer)) return (struct ending){0};
    struct ending ending = {
        .kind = "hung_peer",
        .text = text_format(". They are inferred to depend on %s, which does not answer on %s that "
                            "an event loop watches.",
                            worst->peer, text_count(most, "connection")),
        .advice =
            text_format("Check the service at %s, and give calls to it a timeout.", worst->peer)};
    link_add(&ending.beyond, NULL,
             text_format("%s without an answer", text_count(most, "connection")),
             socket_description(worst))
        ->inferred = true;
    return ending;
}
