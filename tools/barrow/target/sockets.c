#include "target/sockets.h"

#include "base/text.h"
#include "target/proc.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

enum { UNIX_ACCEPTS = 1 << 16, MOST_FIELDS = 10 };

static struct map by_namespace;

/* A server that listens for both families sees its IPv4 clients as IPv6 ones. */
const char *socket_address(const void *address, bool is_v6, uint16_t port) {
    char text[INET6_ADDRSTRLEN];
    if (is_v6 && IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)address))
        return socket_address((const char *)address + 12, false, port);
    inet_ntop(is_v6 ? AF_INET6 : AF_INET, address, text, sizeof text);
    return text_format(is_v6 ? "[%s]:%u" : "%s:%u", text, port);
}

/* The table has 32-bit words in hexadecimal, then a colon and the port. */
static const char *parse_address(const char *field, uint16_t *port) {
    uint32_t words[4] = {0};
    size_t digits = strcspn(field, ":");
    *port = field[digits] ? (uint16_t)strtoul(field + digits + 1, NULL, 16) : 0;
    for (size_t i = 0; i < digits / 8 && i < COUNT_OF(words); i++) {
        char word[9];
        snprintf(word, sizeof word, "%.8s", field + 8 * i);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    return *port ? socket_address(words, digits == 32, *port) : NULL;
}

static void parse_internet(struct socket *socket, const char *const fields[]) {
    enum { LOCAL = 1, PEER, STATE, QUEUES, RETRANSMITS = 6, INODE = 9 };
    char *rest;
    long state = strtol(fields[STATE], NULL, 16);
    socket->inode = strtoull(fields[INODE], NULL, 10);
    socket->local = parse_address(fields[LOCAL], &socket->local_port);
    socket->peer = parse_address(fields[PEER], &socket->peer_port);
    socket->unsent = strtoull(fields[QUEUES], &rest, 16);
    socket->unread = *rest ? strtoull(rest + 1, NULL, 16) : 0;
    socket->retransmits = (unsigned)strtoul(fields[RETRANSMITS], NULL, 16);
    socket->connecting = state == TCP_SYN_SENT;
    socket->hung_up = state == TCP_CLOSE_WAIT;
    if (state == TCP_LISTEN) socket->role = SOCKET_LISTENING;
}

static void parse_unix(struct socket *socket, const char *const fields[]) {
    enum { FLAGS = 3, TYPE, STATE, INODE, PATH };
    socket->inode = strtoull(fields[INODE], NULL, 10);
    socket->local = *fields[PATH] ? text_clean(fields[PATH]) : NULL;
    /* A named socket for datagrams is a server's, as syslog's is. */
    bool takes_datagrams = socket->local && strtol(fields[TYPE], NULL, 16) == SOCK_DGRAM;
    if (takes_datagrams || strtoul(fields[FLAGS], NULL, 16) & UNIX_ACCEPTS)
        socket->role = SOCKET_LISTENING;
}

/* Connections that nobody holds any longer may be most of a busy machine's table. */
static bool is_closing(const char *state) {
    long number = strtol(state, NULL, 16);
    return number != TCP_ESTABLISHED && number != TCP_CLOSE_WAIT;
}

static struct map_entry *entry_for_ends(struct sockets *sockets, enum socket_protocol protocol,
                                        const char *local, const char *peer) {
    uintptr_t key[] = {protocol, (uintptr_t)local, (uintptr_t)peer};
    return map_insert(&sockets->by_ends, key, sizeof key);
}

static void add_socket(struct sockets *sockets, enum socket_protocol protocol, char *line) {
    const char *fields[MOST_FIELDS];
    for (size_t i = 0; i < MOST_FIELDS; i++) fields[i] = strtok_r(NULL, " \n", &line) ?: "";
    if (!strchr(fields[0], ':')) return; /* the heading */
    if (protocol != SOCKET_UNIX && !strcmp(fields[9], "0") && is_closing(fields[3])) return;
    struct socket *socket = *APPEND(sockets->all, sockets->count) = allocate(1, sizeof *socket);
    socket->protocol = protocol;
    (protocol == SOCKET_UNIX ? parse_unix : parse_internet)(socket, fields);
    if (socket->inode)
        map_insert(&sockets->by_inode, &socket->inode, sizeof(uint64_t))->value = socket;
    if (protocol != SOCKET_UNIX || socket->role == SOCKET_LISTENING)
        entry_for_ends(sockets, protocol, socket->local, socket->peer)->value = socket;
}

const struct socket *sockets_find(const struct sockets *sockets, uint64_t inode) {
    return map_find(&sockets->by_inode, &inode, sizeof inode);
}

const struct socket *sockets_by_ends(const struct sockets *sockets, enum socket_protocol protocol,
                                     const char *local, const char *peer) {
    uintptr_t key[] = {protocol, (uintptr_t)local, (uintptr_t)peer};
    return map_find(&sockets->by_ends, key, sizeof key);
}

static const struct socket *listener_at(const struct sockets *sockets,
                                        enum socket_protocol protocol, const char *address,
                                        uint16_t port, bool is_ours) {
    const struct socket *found = sockets_by_ends(sockets, protocol, address, NULL);
    if (found || protocol == SOCKET_UNIX || !is_ours) return found;
    return sockets_by_ends(sockets, protocol, text_format("0.0.0.0:%u", port), NULL)
               ?: sockets_by_ends(sockets, protocol, text_format("[::]:%u", port), NULL);
}

const struct socket *sockets_listener_for(const struct sockets *sockets,
                                          const struct socket *dialled) {
    if (!dialled->peer) return NULL;
    size_t host = 0;
    if (dialled->protocol != SOCKET_UNIX && dialled->local)
        host = (size_t)(strrchr(dialled->local, ':') - dialled->local) + 1;
    bool is_ours = text_starts_with(dialled->peer, "127.") ||
                   (host && !strncmp(dialled->local, dialled->peer, host));
    return listener_at(sockets, dialled->protocol, dialled->peer, dialled->peer_port, is_ours);
}

const struct socket *sockets_other_end(const struct sockets *sockets, const struct socket *socket) {
    if (socket->protocol == SOCKET_UNIX) return sockets_find(sockets, socket->peer_inode);
    return sockets_by_ends(sockets, socket->protocol, socket->peer, socket->local);
}

/* An accepted socket has its listener's address, and nothing else tells it from a dialled one. */
static void assign_role(const struct sockets *sockets, struct socket *socket) {
    if (socket->role == SOCKET_LISTENING) return;
    if (socket->protocol == SOCKET_UNIX) {
        const struct socket *other = sockets_other_end(sockets, socket);
        if (other) socket->peer = other->local;
    }
    bool is_connected = socket->peer || socket->protocol == SOCKET_UNIX;
    if (is_connected && socket->local &&
        listener_at(sockets, socket->protocol, socket->local, socket->local_port, true))
        socket->role = SOCKET_ACCEPTED;
    else if (socket->peer)
        socket->role = SOCKET_DIALLED;
}

static struct sockets *read_tables(const struct process *process) {
    static const struct {
        const char *name;
        enum socket_protocol protocol;
    } tables[] = {{"net/tcp", SOCKET_TCP},
                  {"net/tcp6", SOCKET_TCP},
                  {"net/udp", SOCKET_UDP},
                  {"net/udp6", SOCKET_UDP},
                  {"net/unix", SOCKET_UNIX}};
    struct sockets *sockets = allocate(1, sizeof *sockets);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        FILE *table = proc_stream(process->live_tid, tables[i].name);
        if (!table) continue;
        for (char line[512]; fgets(line, sizeof line, table);)
            add_socket(sockets, tables[i].protocol, line);
        fclose(table);
    }
    if (sockets->count) sockets_add_details(sockets, process);
    for (size_t i = 0; i < sockets->count; i++) assign_role(sockets, sockets->all[i]);
    return sockets;
}

const struct sockets *sockets_of(const struct process *process) {
    static pid_t last_asked;
    static char name[64];
    if (process->live_tid != last_asked)
        proc_read_link(process->live_tid, "ns/net", name, sizeof name);
    last_asked = process->live_tid;
    struct map_entry *entry = map_insert(&by_namespace, name, strlen(name));
    return entry->value ?: (entry->value = read_tables(process));
}

void sockets_forget(void) { map_clear(&by_namespace); }

/* The kernel keeps these times in ticks, so a prompt answer has the time of its question. */
bool socket_awaits_answer(const struct socket *socket) {
    return !socket->timed || socket->sent_at >= socket->received_at;
}

int64_t socket_quiet_for(const struct socket *socket) {
    if (!socket->timed) return UNKNOWN_TIME;
    return socket->timed_at -
           (socket->sent_at > socket->received_at ? socket->sent_at : socket->received_at);
}

const char *socket_description(const struct socket *socket) {
    const char *protocol = socket->protocol == SOCKET_TCP ? "tcp" : "udp";
    if (socket->protocol == SOCKET_UNIX) {
        if (socket->role == SOCKET_DIALLED) return text_format("unix socket to %s", socket->peer);
        return socket->local ? text_format("unix socket %s", socket->local)
                             : text_format("unix socket %" PRIu64, socket->inode);
    }
    if (socket->role == SOCKET_ACCEPTED)
        return text_format("%s %s from %s", protocol, socket->local, socket->peer);
    if (socket->peer) return text_format("%s to %s", protocol, socket->peer);
    return text_format("%s %s", protocol, socket->local ?: "socket");
}
