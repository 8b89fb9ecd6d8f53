/* The sockets of a process's network namespace: their addresses, queues and last traffic. They come
 * from the kernel's tables, and no socket is touched. */
#pragma once
#include "base/map.h"
#include "target/process.h"

enum socket_role {
    SOCKET_OTHER, /* unconnected, or one of a pair */
    SOCKET_LISTENING,
    SOCKET_ACCEPTED, /* its peer is a client */
    SOCKET_DIALLED,  /* its peer is a service */
};

enum socket_protocol { SOCKET_TCP, SOCKET_UDP, SOCKET_UNIX };

struct socket {
    uint64_t inode; /* 0 until a TCP connection has been accepted */
    enum socket_protocol protocol;
    enum socket_role role;
    const char *local, *peer; /* "10.0.0.7:5432" or a path; NULL if there is none */
    uint16_t local_port, peer_port;
    bool connecting, hung_up;
    uint64_t unsent, unread; /* in bytes; a listener's `unread` counts connections */
    unsigned retransmits;    /* of what is unacknowledged now */

    /* Only sock_diag tells these, and only to a caller who may enter the namespace. */
    bool timed;
    int64_t timed_at;
    int64_t sent_at, received_at; /* by monotonic_now; when it was made, if it never has */
    uint64_t sent, received;      /* in bytes */
    uint64_t peer_inode;          /* of a Unix socket */
};

struct sockets {
    struct socket **all;
    size_t count;
    struct map by_inode, by_ends;
};

/* The tables are read at the first use, and kept until sockets_forget. Old ones stay valid. */
const struct sockets *sockets_of(const struct process *process);
void sockets_forget(void);

/* Each may give NULL. */
const struct socket *sockets_find(const struct sockets *sockets, uint64_t inode);
const struct socket *sockets_by_ends(const struct sockets *sockets, enum socket_protocol protocol,
                                     const char *local, const char *peer);
/* These two find only what is on this machine. */
const struct socket *sockets_other_end(const struct sockets *sockets, const struct socket *socket);
const struct socket *sockets_listener_for(const struct sockets *sockets,
                                          const struct socket *dialled);

/* Whether the last word was ours, as far as is known. */
bool socket_awaits_answer(const struct socket *socket);
/* How long nothing had been sent or received when the tables were read, or UNKNOWN_TIME. */
int64_t socket_quiet_for(const struct socket *socket);
/* Such as "tcp to 10.0.0.7:5432" or "tcp 10.0.0.2:80 from 10.0.0.9:40112". What the sockets of one
 * service share comes first. */
const char *socket_description(const struct socket *socket);

/* For the two readers. An address is four or sixteen bytes, in network order. */
const char *socket_address(const void *address, bool is_v6, uint16_t port);
void sockets_add_details(struct sockets *sockets, const struct process *process);
