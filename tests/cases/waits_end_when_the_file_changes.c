/* A blocked call ends, or goes on with the right file, when another thread shuts its socket down or
 * gives its number to another file. */
#include "scenes.h"
#include <sys/timerfd.h>

static struct sockaddr_in crowded;
static int sink[2];

static long connect_to_crowded(long fd) {
    return connect(fd, (struct sockaddr *)&crowded, sizeof crowded);
}

static long splice_one(long fd) { return splice(fd, NULL, sink[1], NULL, 1, 0); }

static void datagram_reader_sees_shutdown(int fd) {
    struct errand *reader = begin(read_one, fd);
    settle();
    shutdown(fd, SHUT_RD); /* it works even where it reports ENOTCONN */
    CHECK_EQ(finish(reader), 0);
    CHECK_EQ(read_one(fd), 0);
}

static void connect_sees_shutdown(void) {
    MUST(listen(bind_loopback(SOCK_STREAM, &crowded), 0));
    connect_to(&crowded);
    int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
    struct errand *connector = begin(connect_to_crowded, fd);
    AWAIT(shutdown(fd, SHUT_RDWR) == 0);
    CHECK_EQ(finish(connector), -ECONNRESET);
}

static void splice_keeps_its_source(void) {
    int old[2], other[2];
    MUST(pipe(old) | pipe(other) | pipe(sink));
    put_byte(other[1], 'n');
    struct errand *copier = begin(splice_one, old[0]);
    sleep_ms(300);
    MUST(dup2(other[0], old[0]));
    put_byte(old[1], 'o');
    CHECK_EQ(finish(copier), 1);
    CHECK_EQ(get_byte(sink[0]), 'o');
}

static long read_many(long fd) {
    for (int i = 0; i < 2000; i++) MUST(read_one(fd));
    return 0;
}

static void number_is_never_closed_during_dup2(void) {
    int ends[2];
    MUST(pipe(ends));
    int fd = MUST(dup(ends[0]));
    struct errand *reader = begin(read_many, fd);
    for (int i = 0; i < 2000; i++) {
        MUST(dup2(ends[0], fd));
        put_byte(ends[1], 'x');
        MUST(dup2(ends[0], fd));
    }
    CHECK_EQ(finish(reader), 0);
}

int main(void) {
    become_threaded();
    int pair[2];
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    datagram_reader_sees_shutdown(pair[0]);
    datagram_reader_sees_shutdown(bind_loopback(SOCK_DGRAM, &(struct sockaddr_in){0}));
    connect_sees_shutdown();
    splice_keeps_its_source();
    number_is_never_closed_during_dup2();
    CHECK_FAILS(write(MUST(timerfd_create(CLOCK_MONOTONIC, 0)), "12345678", 8), EINVAL);
    CHECK_FAILS(fcntl(-1, F_SETOWN, getpid()), EBADF);
    struct errand *thread = begin(read_one, pair[1]);
    MUST(fcntl(pair[0], F_SETOWN, thread->tid));
    return passed();
}
