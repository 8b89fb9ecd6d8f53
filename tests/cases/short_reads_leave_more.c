/* A short read does not mean that nothing is left: an end of stream that came with the data, bytes
 * behind urgent data or a passed descriptor, and further packets are all read without a new event.
 * shutdown wakes every blocked reader and writer. */
#include "scenes.h"

enum { FIN, HANG_UP, URGENT, DESCRIPTOR, PACKET_PIPE, SEQPACKET, KINDS };

static int ends[2];

static long read_twice(long kind) {
    char text[64];
    CHECK_EQ(read(ends[0], text, sizeof text), 1);
    CHECK_EQ(read(ends[0], text, sizeof text), kind > HANG_UP);
    return 0;
}

static void send_descriptor(void) {
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &(int){STDOUT_FILENO}, sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){"a", 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    CHECK_EQ(sendmsg(ends[1], &message, 0), 1);
}

static void check_kind(int kind, bool reader_first) {
    if (kind == FIN || kind == URGENT) tcp_pair(ends);
    if (kind == HANG_UP || kind == PACKET_PIPE) MUST(pipe2(ends, kind == HANG_UP ? 0 : O_DIRECT));
    if (kind == DESCRIPTOR) MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    if (kind == SEQPACKET) MUST(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
    struct errand *reader = reader_first ? begin(read_twice, kind) : NULL;
    if (kind == FIN)
        CHECK_EQ(send(ends[1], "a", 1, MSG_MORE), 1); /* leaves with the FIN */
    else if (kind == URGENT)
        CHECK_EQ(send(ends[1], "a!", 2, MSG_OOB), 2);
    else if (kind == DESCRIPTOR)
        send_descriptor();
    else
        put_byte(ends[1], 'a');
    kind > HANG_UP ? put_byte(ends[1], 'b') : (void)close(ends[1]);
    finish(reader ? reader : begin(read_twice, kind));
}

static long send_one(long fd) { return send(fd, "x", 1, MSG_NOSIGNAL); }

int main(void) {
    for (int round = 0; round < 4; round++)
        for (int kind = 0; kind < KINDS; kind++) check_kind(kind, round % 2);
    for (int tcp = 0; tcp < 2; tcp++) {
        struct errand *readers[CROWD];
        tcp ? tcp_pair(ends) : (void)MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
        for (int i = 0; i < CROWD; i++) readers[i] = begin(read_one, ends[0]);
        MUST(shutdown(ends[0], SHUT_RD));
        for (int i = 0; i < CROWD; i++) CHECK_EQ(finish(readers[i]), 0);
    }
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    fill(ends[0]);
    struct errand *writer = begin(send_one, ends[0]);
    MUST(shutdown(ends[0], SHUT_RDWR));
    CHECK_EQ(finish(writer), -EPIPE);
    return passed();
}
