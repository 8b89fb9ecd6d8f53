/* sendfile, splice, tee and vmsplice wait for whichever end is not ready and move the right bytes.
 * A pipe still blocks and wakes normally after it has been spliced. */
#include "scenes.h"
#include <sys/sendfile.h>
#include <sys/uio.h>

enum { SIZE = 1 << 20, PIPE_TO_PIPE = 0, TEE, FROM_SOCKET, FROM_MEMORY };

static int from[2], to[2], sockets[2];
static char data[SIZE], received[SIZE];

static long move(long way) {
    switch (way) {
    case PIPE_TO_PIPE: return splice(from[0], NULL, to[1], NULL, 100, 0);
    case TEE: return tee(from[0], to[1], 100, 0);
    case FROM_SOCKET: return splice(sockets[0], NULL, to[1], NULL, 100, 0);
    default: return vmsplice(to[1], &(struct iovec){"x", 1}, 1, 0);
    }
}

static long send_file(long file) {
    off_t offset = 0;
    CHECK_EQ(sendfile(sockets[0], file, &offset, SIZE), SIZE);
    return offset;
}

/* Nobody reads, and poll says that the socket is not writable; yet there is room. */
static long copy_into_crowded_socket(long file) {
    int crowded[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, crowded));
    while (poll(&(struct pollfd){crowded[0], POLLOUT, 0}, 1, 0)) put_byte(crowded[0], 'x');
    put_byte(from[1], 'x');
    return sendfile(crowded[0], file, &(off_t){SIZE - 1}, SIZE) +
           splice(from[0], NULL, crowded[0], NULL, SIZE, 0);
}

int main(void) {
    become_threaded();
    MUST(pipe(from));
    MUST(pipe(to));
    tcp_pair(sockets);
    CHECK_FAILS(splice(from[0], NULL, to[1], NULL, 1, SPLICE_F_NONBLOCK), EAGAIN);
    for (int way = 0; way <= FROM_MEMORY; way++) {
        long filler = fill(to[1]);
        struct errand *mover = begin(move, way);
        if (way != FROM_MEMORY) put_byte(way == FROM_SOCKET ? sockets[1] : from[1], 'x');
        sleep_ms(5);
        CHECK(!mover->done);
        discard(to[0], filler);
        CHECK_EQ(finish(mover), 1);
        CHECK_EQ(get_byte(to[0]), 'x');
        if (way == TEE) CHECK_EQ(get_byte(from[0]), 'x');
    }
    struct errand *readers[CROWD];
    for (int i = 0; i < CROWD; i++) readers[i] = begin(read_one, from[0]);
    for (int i = 0; i < CROWD; i++) put_byte(from[1], 'y');
    for (int i = 0; i < CROWD; i++) CHECK_EQ(finish(readers[i]), 'y');

    int file = MUST(memfd_create("data", 0));
    for (int i = 0; i < SIZE; i++) data[i] = i % 251;
    CHECK_EQ(write(file, data, SIZE), SIZE);
    MUST(setsockopt(sockets[0], SOL_SOCKET, SO_SNDBUF, &(int){1 << 17}, sizeof(int)));
    struct errand *sender = begin(send_file, file);
    CHECK_EQ(recv(sockets[1], received, SIZE, MSG_WAITALL), SIZE);
    CHECK_EQ(finish(sender), SIZE);
    CHECK(memcmp(data, received, SIZE) == 0);
    CHECK_EQ(finish(begin(copy_into_crowded_socket, file)), 2);
    return passed();
}
