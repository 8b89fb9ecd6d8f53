/* polled_echo ROUNDS: two threads pass a byte to and fro over TCP, as a server with timeouts does:
 * recv, EAGAIN, poll, recv. */
#include "check.h"

static long rounds;

static void receive(int fd) {
    char bytes[16];
    if (recv(fd, bytes, sizeof bytes, MSG_DONTWAIT) < 0) {
        struct pollfd asked = {fd, POLLIN | POLLPRI, 0};
        CHECK_EQ(errno, EAGAIN);
        CHECK_EQ(poll(&asked, 1, PATIENCE_MS), 1);
        CHECK_EQ(asked.revents, POLLIN);
        CHECK_EQ(recv(fd, bytes, sizeof bytes, MSG_DONTWAIT), 1);
    }
}

static void *echo(void *fd) {
    for (long i = 0; i < rounds; i++) {
        receive((int)(long)fd);
        put_byte((int)(long)fd, 'x');
    }
    return NULL;
}

int main(int argc, char **argv) {
    int ends[2];
    CHECK_EQ(argc, 2);
    rounds = atol(argv[1]);
    become_threaded();
    tcp_pair(ends);
    pthread_t threads[] = {START(echo, ends[0]), START(echo, ends[1])};
    put_byte(ends[0], 'x');
    JOIN_ALL(threads);
    return passed();
}
