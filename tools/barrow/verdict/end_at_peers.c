/* Chains that end at a socket: a service that we call, DNS, or our own clients. */
#include "verdict/endings.h"

#include "base/text.h"
#include "verdict/words.h"

#include <inttypes.h>

#define SLOW_ANSWER (500 * MILLISECOND)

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

struct ending ending_at_service(const struct trouble *trouble) {
    const struct node *root = trouble->root;
    const struct socket *socket = trouble->threads->example->call.socket;
    size_t count = root->threads.count;
    struct tally tally = tally_of(trouble);
    bool is_dns = root->wait.type == WAIT_DNS, is_stuck = node_is_stuck(root);
    bool is_owed = !socket || root->wait.for_writing || 2 * tally.asked >= count;
    bool is_slow =
        root->longest_wait >= SLOW_ANSWER && (count >= LEAST_SLOW_CALLS || trouble->has_queue);
    /* One thread that listens to a peer for hours is ordinary, unless it keeps others waiting. */
    if (!trouble->has_queue && !(is_owed ? (is_stuck && trouble_matters(trouble)) || is_slow
                                         : is_stuck && count >= LEAST_SLOW_CALLS))
        return (struct ending){0};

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
