#include "target/sockets.h"

#include "base/map.h"
#include "base/text.h"
#include "target/proc.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

struct socket {
    const char *protocol;
    char local[112], peer[48]; /* as the table writes them; a Unix socket has only a path */
};

static struct map sockets;
static bool listened_on[UINT16_MAX + 1];

static uint16_t port_of(const char *address) {
    const char *colon = strchr(address, ':');
    return colon ? (uint16_t)strtoul(colon + 1, NULL, 16) : 0;
}

/* The table has 32-bit words in hexadecimal, then a colon and the port. */
static const char *readable_address(const char *address) {
    uint32_t words[4] = {0};
    char text[INET6_ADDRSTRLEN];
    bool is_v6 = strcspn(address, ":") == 32;
    for (int i = 0; i < (is_v6 ? 4 : 1); i++) {
        snprintf(text, sizeof text, "%.8s", address + 8 * i);
        words[i] = (uint32_t)strtoul(text, NULL, 16);
    }
    inet_ntop(is_v6 ? AF_INET6 : AF_INET, words, text, sizeof text);
    return text_format(is_v6 ? "[%s]:%u" : "%s:%u", text, port_of(address));
}

static void add_socket(const char *protocol, char *line) {
    enum { LOCAL = 1, PEER = 2, STATE = 3, INODE = 9, UNIX_INODE = 6, UNIX_PATH = 7 };
    const char *fields[INODE + 1];
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        fields[i] = strtok_r(i ? NULL : line, " \n", &line);
        if (!fields[i]) fields[i] = "";
    }
    bool is_unix = !strcmp(protocol, "unix");
    uint64_t inode = strtoull(fields[is_unix ? UNIX_INODE : INODE], NULL, 10);
    if (inode == 0) return;
    struct socket *socket = allocate(1, sizeof *socket);
    socket->protocol = protocol;
    snprintf(socket->local, sizeof socket->local, "%s", fields[is_unix ? UNIX_PATH : LOCAL]);
    snprintf(socket->peer, sizeof socket->peer, "%s", is_unix ? "" : fields[PEER]);
    if (!is_unix && strtol(fields[STATE], NULL, 16) == TCP_LISTEN)
        listened_on[port_of(socket->local)] = true;
    map_insert(&sockets, &inode, sizeof inode)->value = socket;
}

static void read_tables(const struct process *process) {
    static const char *const tables[][2] = {{"net/tcp", "tcp"},
                                            {"net/tcp6", "tcp"},
                                            {"net/udp", "udp"},
                                            {"net/udp6", "udp"},
                                            {"net/unix", "unix"}};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        FILE *table = proc_stream(process->live_tid, tables[i][0]);
        if (!table) continue;
        for (char line[512]; fgets(line, sizeof line, table);) add_socket(tables[i][1], line);
        fclose(table);
    }
}

const char *socket_description(const struct process *process, uint64_t inode) {
    static bool have_tables;
    if (!have_tables) read_tables(process);
    have_tables = true;

    const struct socket *socket = map_find(&sockets, &inode, sizeof inode);
    if (!socket) return text_format("socket %" PRIu64, inode);
    if (!*socket->local) return text_format("unix socket %" PRIu64, inode);
    if (!*socket->peer) return text_format("unix socket %s", socket->local);
    const char *local = readable_address(socket->local), *peer = readable_address(socket->peer);
    if (port_of(socket->peer) == 0) return text_format("%s %s", socket->protocol, local);
    if (listened_on[port_of(socket->local)])
        return text_format("%s %s from %s", socket->protocol, local, peer);
    return text_format("%s to %s", socket->protocol, peer);
}
