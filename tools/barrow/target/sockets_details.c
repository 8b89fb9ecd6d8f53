/* What ss(8) shows and /proc/PID/net lacks: when a TCP connection last carried data, and which Unix
 * socket is at the other end of which. */
#include "target/sockets.h"

#include "base/text.h"
#include "target/proc.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

enum { ESTABLISHED = 1, SYN_SENT = 2, CLOSE_WAIT = 8 }; /* the kernel's states */

/* A netlink socket describes the namespace that it was made in. This runs in a thread of its own,
 * since that thread stays there. */
static void *open_inside(void *argument) {
    const struct process *process = argument;
    char theirs[64], ours[64];
    proc_read_link(process->live_tid, "ns/net", theirs, sizeof theirs);
    proc_read_link(getpid(), "ns/net", ours, sizeof ours);
    if (strcmp(theirs, ours)) {
        int namespace = proc_open(process->live_tid, "ns/net", O_RDONLY);
        bool entered = namespace >= 0 && setns(namespace, CLONE_NEWNET) == 0;
        if (namespace >= 0) close(namespace);
        if (!entered) return (void *)-1L;
    }
    return (void *)(long)socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* Copies the attribute that follows a reply's fixed part. An older kernel's may be shorter. */
static bool copy_attribute(const struct nlmsghdr *reply, size_t fixed, int type, void *value,
                           size_t size) {
    long left = (long)reply->nlmsg_len - (long)NLMSG_SPACE(fixed);
    for (const struct rtattr *each = (const void *)((const char *)reply + NLMSG_SPACE(fixed));
         RTA_OK(each, left); each = RTA_NEXT(each, left)) {
        if (each->rta_type != type) continue;
        memcpy(value, RTA_DATA(each), RTA_PAYLOAD(each) < size ? RTA_PAYLOAD(each) : size);
        return true;
    }
    return false;
}

static void note_tcp(struct sockets *sockets, const struct nlmsghdr *reply) {
    const struct inet_diag_msg *about = NLMSG_DATA(reply);
    bool is_v6 = about->idiag_family == AF_INET6;
    struct tcp_info info = {0};
    struct socket *socket = (struct socket *)sockets_by_ends(
        sockets, SOCKET_TCP,
        socket_address(about->id.idiag_src, is_v6, ntohs(about->id.idiag_sport)),
        socket_address(about->id.idiag_dst, is_v6, ntohs(about->id.idiag_dport)));
    if (!socket || !copy_attribute(reply, sizeof *about, INET_DIAG_INFO, &info, sizeof info))
        return;
    int64_t now = socket->timed_at = monotonic_now();
    socket->timed = !socket->connecting;
    socket->sent_at = now - info.tcpi_last_data_sent * MILLISECOND;
    socket->received_at = now - info.tcpi_last_data_recv * MILLISECOND;
    socket->sent = info.tcpi_data_segs_out ? info.tcpi_bytes_acked + socket->unsent : 0;
    socket->received = info.tcpi_bytes_received;
}

static void note_unix(struct sockets *sockets, const struct nlmsghdr *reply) {
    const struct unix_diag_msg *about = NLMSG_DATA(reply);
    struct socket *socket = (struct socket *)sockets_find(sockets, about->udiag_ino);
    struct unix_diag_rqlen queues = {0};
    uint32_t peer = 0;
    if (!socket) return;
    copy_attribute(reply, sizeof *about, UNIX_DIAG_PEER, &peer, sizeof peer);
    copy_attribute(reply, sizeof *about, UNIX_DIAG_RQLEN, &queues, sizeof queues);
    socket->peer_inode = peer;
    socket->unread = queues.udiag_rqueue;
    if (socket->role != SOCKET_LISTENING) socket->unsent = queues.udiag_wqueue;

    /* A connection has no inode until it is accepted, so only its listener can name its server. */
    uint32_t waiting[4096] = {0};
    copy_attribute(reply, sizeof *about, UNIX_DIAG_ICONS, waiting, sizeof waiting);
    for (size_t i = 0; i < COUNT_OF(waiting) && waiting[i]; i++) {
        struct socket *client = (struct socket *)sockets_find(sockets, waiting[i]);
        if (client) client->peer = socket->local;
    }
}

static void ask(int channel, const void *question, size_t size, struct sockets *sockets,
                void (*note)(struct sockets *, const struct nlmsghdr *)) {
    static struct nlmsghdr replies[4096];
    struct nlmsghdr header = {NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP,
                              0, 0};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)question, size}};
    if (sendmsg(channel, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) < 0) return;
    for (long left; (left = recv(channel, replies, sizeof replies, MSG_DONTWAIT)) > 0;)
        for (struct nlmsghdr *reply = replies; NLMSG_OK(reply, left);
             reply = NLMSG_NEXT(reply, left)) {
            if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY) return;
            note(sockets, reply);
        }
}

void sockets_add_details(struct sockets *sockets, const struct process *process) {
    void *opened = (void *)-1L;
    pthread_t opener;
    if (pthread_create(&opener, NULL, open_inside, (void *)process) == 0)
        pthread_join(opener, &opened);
    int channel = (int)(long)opened;
    if (channel < 0) return;
    struct inet_diag_req_v2 tcp = {.sdiag_family = AF_INET,
                                   .sdiag_protocol = IPPROTO_TCP,
                                   .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                   .idiag_states =
                                       1 << ESTABLISHED | 1 << SYN_SENT | 1 << CLOSE_WAIT};
    ask(channel, &tcp, sizeof tcp, sockets, note_tcp);
    tcp.sdiag_family = AF_INET6;
    ask(channel, &tcp, sizeof tcp, sockets, note_tcp);
    struct unix_diag_req local = {.sdiag_family = AF_UNIX,
                                  .udiag_states = ~0U,
                                  .udiag_show =
                                      UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN | UDIAG_SHOW_ICONS};
    ask(channel, &local, sizeof local, sockets, note_unix);
    close(channel);
}
