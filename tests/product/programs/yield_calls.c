/* Each blocking call lets the other coroutines run, and otherwise means what it means on Linux. */
#include "yielding.h"
#include <pty.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <threads.h>

enum { LARGE = 3 * 1024 * 1024 + 17 };

/* What _FORTIFY_SOURCE turns calls into. */
ssize_t __read_chk(int, void *, size_t, size_t);
ssize_t __recv_chk(int, void *, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void *, size_t, size_t, int, struct sockaddr *, socklen_t *);
int __poll_chk(struct pollfd *, nfds_t, int, size_t);
int __ppoll_chk(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *, size_t);

static int ends[2];

static void check_still_blocking(int fd) { CHECK_EQ(MUST(fcntl(fd, F_GETFL)) & O_NONBLOCK, 0); }

/* Ways to wait for a byte */

enum { WAYS_TO_RECEIVE = 9, WAYS_TO_POLL = 9 };

static void receive_by(long way) {
    char byte = 0;
    struct iovec part = {&byte, 1};
    struct mmsghdr batch = {.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}};
    long got = 0;
    errno = EDOM;
    switch (way) {
    case 0: got = read(ends[0], &byte, 1); break;
    case 1: got = readv(ends[0], &part, 1); break;
    case 2: got = recv(ends[0], &byte, 1, 0); break;
    case 3: got = recvfrom(ends[0], &byte, 1, 0, NULL, NULL); break;
    case 4: got = recvmsg(ends[0], &batch.msg_hdr, 0); break;
    case 5: got = recvmmsg(ends[0], &batch, 1, 0, NULL); break;
    case 6: got = __read_chk(ends[0], &byte, 1, 1); break;
    case 7: got = __recv_chk(ends[0], &byte, 1, 1, 0); break;
    default: got = __recvfrom_chk(ends[0], &byte, 1, 1, 0, NULL, NULL); break;
    }
    CHECK(got == 1 && byte == 'x' && errno == EDOM);
}

static void receives(void) {
    tcp_pair(ends);
    for (int way = 0; way < WAYS_TO_RECEIVE; way++) {
        spawn(receive_by, way);
        spawn(write_x, ends[1]);
        run_to_end();
    }
    check_still_blocking(ends[0]);
}

static int poll_by(long way, int ms) {
    struct pollfd twice[] = {{ends[0], POLLIN, 0}, {-1, POLLIN, 0}, {ends[0], POLLPRI, 0}};
    struct timespec timeout = span(ms);
    struct timeval left = {ms / 1000, ms % 1000 * 1000};
    struct epoll_event event = {.events = EPOLLIN};
    sigset_t blocked = set_of(SIGUSR1);
    fd_set set;
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    int poller = MUST(epoll_create1(0)), ready;
    MUST(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event));

    switch (way) {
    case 0: ready = poll(twice, 3, ms); break;
    case 1: ready = ppoll(twice, 3, &timeout, &blocked); break;
    case 2: ready = __poll_chk(twice, 3, ms, sizeof twice); break;
    case 3: ready = __ppoll_chk(twice, 3, &timeout, NULL, sizeof twice); break;
    case 4:
        ready = select(ends[0] + 1, &set, NULL, NULL, &left);
        CHECK_EQ(FD_ISSET(ends[0], &set), ready);
        CHECK_EQ(timerisset(&left), ready);
        break;
    case 5: ready = pselect(ends[0] + 1, &set, NULL, NULL, &timeout, &blocked); break;
    case 6: ready = epoll_wait(poller, &event, 1, ms); break;
    case 7: ready = epoll_pwait(poller, &event, 1, ms, &blocked); break;
    default: ready = epoll_pwait2(poller, &event, 1, &timeout, NULL); break;
    }
    close(poller);
    return ready;
}

static void time_out_then_poll(long way) {
    double began = now_ms();
    CHECK_EQ(poll_by(way, 5), 0);
    CHECK_TOOK(began, 5);
    spawn(write_x, ends[1]);
    CHECK_EQ(poll_by(way, PATIENCE_MS), 1);
    read_x(ends[0]);
}

static void polls(void) {
    MUST(pipe(ends));
    for (int way = 0; way < WAYS_TO_POLL; way++) {
        spawn(time_out_then_poll, way);
        run_to_end();
    }
}

enum { WAYS_TO_SLEEP = 8 };
static int sleepers;

static void sleep_by(long way) {
    double began = now_ms();
    struct timespec length = span(10), wall = deadline(CLOCK_REALTIME, 11),
                    steady = deadline(CLOCK_MONOTONIC, 10);
    sleepers++;
    errno = (int)way + 1;
    switch (way) {
    case 0: CHECK_EQ(sleep(1), 0); break;
    case 1: CHECK_EQ(usleep(10000), 0); break;
    case 2: CHECK_EQ(nanosleep(&length, NULL), 0); break;
    case 3: CHECK_EQ(thrd_sleep(&length, NULL), 0); break;
    case 4: CHECK_EQ(clock_nanosleep(CLOCK_BOOTTIME, 0, &length, NULL), 0); break;
    case 5: CHECK_EQ(poll(NULL, 0, 10), 0); break;
    case 6: CHECK_EQ(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &wall, NULL), 0); break;
    default: CHECK_EQ(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &steady, NULL), 0); break;
    }
    CHECK_EQ(errno, way + 1);
    CHECK_TOOK(began, way ? 10 : 1000);
    if (way < 6) CHECK_EQ(sleepers, WAYS_TO_SLEEP); /* a fixed time may have passed already */
}

static void sleeps(void) {
    for (int way = 0; way < WAYS_TO_SLEEP; way++) spawn(sleep_by, way);
    run_to_end();
}

/* Whole transfers */

static char sent[LARGE], received[LARGE];

enum { BY_WRITE, BY_WRITEV, BY_SENDFILE, BY_SEND, BY_SENDMSG, BY_SENDMMSG, WAYS_TO_SEND };

static void send_large(long way) {
    struct iovec parts[] = {
        {sent, 0}, {sent, 1000001}, {sent, 0}, {sent + 1000001, LARGE - 1000001}};
    struct mmsghdr batch = {.msg_hdr = {.msg_iov = parts, .msg_iovlen = COUNT(parts)}};
    int file = MUST(memfd_create("sent", 0));
    CHECK_EQ(write(file, sent, LARGE), LARGE);
    switch (way) {
    case BY_WRITE: CHECK_EQ(write(ends[1], sent, LARGE), LARGE); break;
    case BY_WRITEV: CHECK_EQ(writev(ends[1], parts, COUNT(parts)), LARGE); break;
    case BY_SENDFILE: CHECK_EQ(sendfile(ends[1], file, &(off_t){0}, LARGE + 1), LARGE); break;
    case BY_SEND: CHECK_EQ(send(ends[1], sent, LARGE, 0), LARGE); break;
    case BY_SENDMSG: CHECK_EQ(sendmsg(ends[1], &batch.msg_hdr, 0), LARGE); break;
    default: CHECK(sendmmsg(ends[1], &batch, 1, 0) == 1 && batch.msg_len == LARGE); break;
    }
    CHECK_EQ(parts[1].iov_len, 1000001);
    close(file);
}

static void receive_all_at_once(long fd) {
    struct iovec parts[] = {{received, 7}, {received + 7, LARGE - 7}};
    CHECK_EQ(recvmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_WAITALL), LARGE);
}

static void read_in_pieces(long fd) {
    for (long done = 0; done < LARGE;) done += MUST(read(fd, received + done, LARGE - done));
}

static void transfer_large(int way, void (*receive)(long)) {
    for (int i = 0; i < LARGE; i++) sent[i] = (char)(i % 251);
    memset(received, 0, LARGE);
    spawn(send_large, way);
    spawn(receive, ends[0]);
    run_to_end();
    CHECK_EQ(memcmp(sent, received, LARGE), 0);
    check_still_blocking(ends[0]);
    check_still_blocking(ends[1]);
}

static void whole_on_sockets(void) {
    tcp_pair(ends);
    for (int way = 0; way < WAYS_TO_SEND; way++) transfer_large(way, receive_all_at_once);
    socket_pair(ends);
    for (int way = 0; way < WAYS_TO_SEND; way++) transfer_large(way, receive_all_at_once);
}

static void whole_on_pipes_and_terminals(void) {
    MUST(pipe(ends));
    for (int way = 0; way <= BY_WRITEV; way++) transfer_large(way, read_in_pieces);

    MUST(mkfifo("fifo", 0600));
    ends[0] = MUST(open("fifo", O_RDWR));
    ends[1] = MUST(open("fifo", O_WRONLY));
    MUST(unlink("fifo"));
    for (int way = 0; way <= BY_WRITEV; way++) transfer_large(way, read_in_pieces);

    struct termios raw = {0};
    cfmakeraw(&raw);
    if (openpty(&ends[0], &ends[1], NULL, &raw, NULL) != 0) return;
    spawn(read_x, ends[1]);
    spawn(write_x, ends[0]);
    run_to_end();
}

static void write_until_closed(long fd) {
    CHECK_BETWEEN(write(fd, sent, LARGE), 1, LARGE - 1);
    CHECK(send(fd, sent, 1, MSG_NOSIGNAL) == -1);
}

static void close_it(long fd) { MUST(close(fd)); }

static void receive_short(long fd) { CHECK_EQ(recv(fd, received, 2, MSG_WAITALL), 1); }

static void cut_short_by_the_peer(void) {
    socket_pair(ends);
    spawn(write_until_closed, ends[0]);
    spawn(close_it, ends[1]);
    run_to_end();

    tcp_pair(ends);
    spawn(receive_short, ends[0]);
    spawn(write_x, ends[1]);
    spawn(close_it, ends[1]);
    run_to_end();
}

static void drip(long count) {
    while (count--) write_x_later(ends[1]);
}

static void peek_then_read_to_the_mark(long fd) {
    CHECK_EQ(recv(fd, received, 2, MSG_PEEK | MSG_WAITALL), 2);
    CHECK_EQ(recv(fd, received, 2, 0), 2);
    MUST(setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &(int){3}, sizeof(int)));
    CHECK_EQ(read(fd, received, 100), 3);
}

static void peek_and_low_water_mark(void) {
    tcp_pair(ends);
    spawn(peek_then_read_to_the_mark, ends[0]);
    spawn(drip, 5);
    run_to_end();
}

static void receive_datagram(long fd) {
    struct sockaddr_storage from;
    socklen_t size = sizeof from;
    CHECK_EQ(recvfrom(fd, received, 100, MSG_WAITALL, (struct sockaddr *)&from, &size), 3);
    CHECK(size == sizeof(struct sockaddr_in) && from.ss_family == AF_INET);
}

static void read_counter(long fd) {
    eventfd_t value;
    CHECK(read(fd, &value, sizeof value) == sizeof value && value == 7);
}

static void datagrams_and_counters(void) {
    struct sockaddr_in address;
    int fd = bind_loopback(SOCK_DGRAM, &address), counter = MUST(eventfd(0, 0));
    spawn(receive_datagram, fd);
    spawn(read_counter, counter);
    run_round();
    CHECK_EQ(sendto(fd, "abc", 3, 0, (struct sockaddr *)&address, sizeof address), 3);
    MUST(eventfd_write(counter, 7));
    run_to_end();
}

/* Calls that do not wait */

static void fail_at_once(long unused UNUSED) {
    struct sockaddr_in address;
    int listener = listen_loopback(&address), pipe_ends[2];
    MUST(pipe(pipe_ends));
    CHECK_FAILS(read(-1, received, 1), EBADF);
    CHECK_FAILS(read(pipe_ends[1], received, 1), EBADF);
    CHECK_FAILS(read(listener, received, 1), ENOTCONN);
    CHECK_FAILS(recv(pipe_ends[0], received, 1, 0), ENOTSOCK);
    CHECK_FAILS(accept(pipe_ends[0], NULL, NULL), ENOTSOCK);
    CHECK_FAILS(accept(ends[0], NULL, NULL), EINVAL);
    CHECK_FAILS(nanosleep(&(struct timespec){0, -1}, NULL), EINVAL);
    CHECK_FAILS(recv(ends[0], received, 1, MSG_DONTWAIT), EAGAIN);
    CHECK_EQ(read(ends[0], received, 0), 0);

    MUST(fcntl(listener, F_SETFL, O_NONBLOCK));
    MUST(fcntl(ends[0], F_SETFL, O_NONBLOCK));
    MUST(fcntl(pipe_ends[0], F_SETFL, O_NONBLOCK));
    CHECK_FAILS(accept(listener, NULL, NULL), EAGAIN);
    CHECK_FAILS(read(ends[0], received, 1), EAGAIN);
    CHECK_FAILS(read(pipe_ends[0], received, 1), EAGAIN);
    CHECK_BETWEEN(write(ends[0], sent, LARGE), 1, LARGE - 1);

    int file = MUST(open("file", O_RDWR | O_CREAT, 0600)), zero = MUST(open("/dev/zero", O_RDONLY));
    CHECK_EQ(write(file, sent, LARGE), LARGE);
    MUST(lseek(file, 0, SEEK_SET));
    CHECK_EQ(read(file, received, LARGE), LARGE);
    CHECK_EQ(read(zero, received, LARGE), LARGE);
}

static void no_wait_no_yield(void) {
    socket_pair(ends);
    CHECK(resume(spawn(fail_at_once, 0)));
}

static void time_out(long fd) {
    struct sockaddr_in address;
    struct timeval limit = {0, 20000};
    int listener = listen_loopback(&address);
    MUST(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
    MUST(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit));
    MUST(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
    double began = now_ms();
    CHECK_FAILS(read(fd, received, 1), EAGAIN);
    CHECK_FAILS(accept(listener, NULL, NULL), EAGAIN);
    CHECK_BETWEEN(write(fd, sent, LARGE), 1, LARGE - 1);
    CHECK_FAILS(write(fd, sent, LARGE), EAGAIN);
    CHECK_TOOK(began, 80);
}

static void socket_timeouts(void) {
    socket_pair(ends);
    spawn(time_out, ends[0]);
    run_to_end();
    CHECK(rounds_run > 4);
}

/* Connections */

static struct sockaddr_storage server;
static socklen_t server_size;

static void connect_and_write(long unused UNUSED) {
    int fd = MUST(socket(server.ss_family, SOCK_STREAM, 0));
    CHECK_EQ(connect(fd, (struct sockaddr *)&server, server_size), 0);
    CHECK_FAILS(connect(fd, (struct sockaddr *)&server, server_size), EISCONN);
    check_still_blocking(fd);
    write_x(fd);
}

static void accept_and_read(long listener) {
    int fd = MUST(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    check_still_blocking(fd);
    read_x(fd);
}

static void be_refused(long unused UNUSED) {
    struct sockaddr_in address;
    int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
    bind_loopback(SOCK_STREAM, &address);
    CHECK_FAILS(connect(fd, (struct sockaddr *)&address, sizeof address), ECONNREFUSED);
    check_still_blocking(fd);
}

static void overfill_backlog(int listener) {
    server_size = sizeof server;
    MUST(getsockname(listener, (struct sockaddr *)&server, &server_size));
    MUST(listen(listener, 1));
    for (int i = 0; i < 3; i++) spawn(connect_and_write, 0);
    run_round();
    for (int i = 0; i < 3; i++) spawn(accept_and_read, listener);
    run_to_end();
    check_still_blocking(listener);
}

static void connections(void) {
    struct sockaddr_in address;
    spawn(be_refused, 0);
    overfill_backlog(listen_loopback(&address));

    int listener = MUST(socket(AF_UNIX, SOCK_STREAM, 0));
    struct sockaddr_un path = {AF_UNIX, "socket"};
    MUST(bind(listener, (struct sockaddr *)&path, sizeof path));
    overfill_backlog(listener);
}

/* Closing */

static void read_closed(long fd) { CHECK_FAILS(read(fd, received, 1), EBADF); }

static void poll_closed(long fd) {
    struct pollfd asked = {fd, POLLIN, 0};
    CHECK(poll(&asked, 1, -1) == 1 && asked.revents == POLLNVAL);
}

static void *close_from_afar(void *fd) {
    MUST(close((int)(long)fd));
    return NULL;
}

static void closed_while_waited_for(void) {
    socket_pair(ends);
    spawn(read_closed, ends[0]);
    spawn(poll_closed, ends[0]);
    spawn(close_it, ends[0]);
    run_to_end();

    socket_pair(ends);
    spawn(read_closed, ends[0]);
    run_round();
    JOIN(START(close_from_afar, ends[0]));
    run_to_end();
}

static void number_reused_while_waited_for(void) {
    int fresh[2];
    socket_pair(ends);
    spawn(read_closed, ends[0]);
    run_round();
    MUST(close(ends[0]));
    MUST(pipe(fresh));
    CHECK_EQ(fresh[0], ends[0]);
    spawn(read_x, fresh[0]);
    spawn(write_x_later, fresh[1]);
    run_to_end();
}

static void every_other_descriptor_closed(void) {
    socket_pair(ends);
    spawn(read_x, ends[0]);
    run_round();
    closefrom(ends[1] + 1);
    spawn(write_x_later, ends[1]);
    run_to_end();
}

MAIN_OF_SCENES(SCENE(receives), SCENE(polls), SCENE(sleeps), SCENE(whole_on_sockets),
               SCENE(whole_on_pipes_and_terminals), SCENE(cut_short_by_the_peer),
               SCENE(peek_and_low_water_mark), SCENE(datagrams_and_counters),
               SCENE(no_wait_no_yield), SCENE(socket_timeouts), SCENE(connections),
               SCENE(closed_while_waited_for), SCENE(number_reused_while_waited_for),
               SCENE(every_other_descriptor_closed))
