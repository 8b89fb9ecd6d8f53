/* block WAY THREADS: THREADS threads block in one WAY, and only the main thread can release them.
 * With one P it therefore finishes only if blocking gives that P up. Makes files in the current
 * folder. */
#include "check.h"
#include <sys/stat.h>

enum { MOST_THREADS = 200, MORE_THAN_BUFFERS = 256 * 1024 };

static int count;
static atomic_int started, finished;
static atomic_bool released;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void take_lock(void) { CHECK_EQ(pthread_mutex_lock(&lock), 0); }
static void drop_lock(void) { CHECK_EQ(pthread_mutex_unlock(&lock), 0); }

static void pass_lock(int index UNUSED) {
    take_lock();
    drop_lock();
}

static void await_condition(int index UNUSED) {
    take_lock();
    while (!released) CHECK_EQ(pthread_cond_wait(&changed, &lock), 0);
    drop_lock();
}

static void signal_condition(void) {
    take_lock();
    CHECK_EQ(pthread_cond_broadcast(&changed), 0);
    drop_lock();
}

static struct sockaddr_in address;
static int listener, pairs[MOST_THREADS][2];

static void open_listener(void) { listener = listen_loopback(&address); }
static void accept_one(int index UNUSED) { close(MUST(accept(listener, NULL, NULL))); }

static void connect_all(void) {
    for (int i = 0; i < count; i++) close(connect_to(&address));
}

static void open_pairs(void) {
    for (int i = 0; i < count; i++) {
        int buffer_size = 4096;
        MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pairs[i]));
        MUST(setsockopt(pairs[i][0], SOL_SOCKET, SO_SNDBUF, &buffer_size, sizeof buffer_size));
    }
}

static void read_socket(int index) { CHECK_EQ(get_byte(pairs[index][0]), 'x'); }

static void feed_sockets(void) {
    for (int i = 0; i < count; i++) put_byte(pairs[i][1], 'x');
}

static void write_socket(int index) {
    static const char data[MORE_THAN_BUFFERS];
    CHECK_EQ(write(pairs[index][0], data, sizeof data), sizeof data);
}

static void drain_sockets(void) {
    static char data[MORE_THAN_BUFFERS];
    for (int i = 0; i < count; i++)
        CHECK_EQ(recv(pairs[i][1], data, sizeof data, MSG_WAITALL), sizeof data);
}

static void make_fifo(void) { MUST(mkfifo("fifo", 0600)); }
static void open_fifo(int index UNUSED) { close(MUST(open("fifo", O_RDONLY))); }
static void become_fifo_writer(void) { MUST(open("fifo", O_WRONLY)); }

/* A lease makes the opening of an ordinary file wait for its holder. */
static int leased;

static void take_lease(void) {
    signal(SIGIO, SIG_IGN);
    leased = MUST(open("leased", O_RDONLY | O_CREAT, 0600));
    MUST(fcntl(leased, F_SETLEASE, F_RDLCK));
}

static void open_leased(int index UNUSED) { close(MUST(open("leased", O_WRONLY))); }
static void drop_lease(void) { MUST(fcntl(leased, F_SETLEASE, F_UNLCK)); }

static void sleep_for_an_hour(int index UNUSED) { sleep(3600); }

static void spin(int index UNUSED) {
    while (!released) continue;
}

static const struct way {
    const char *name;
    void (*prepare)(void), (*block)(int index), (*release)(void);
    bool outlasts_the_test;
} ways[] = {
    {"mutex", take_lock, pass_lock, drop_lock, false},
    {"condition", NULL, await_condition, signal_condition, false},
    {"accept", open_listener, accept_one, connect_all, false},
    {"socket-read", open_pairs, read_socket, feed_sockets, false},
    {"socket-write", open_pairs, write_socket, drain_sockets, false},
    {"fifo-open", make_fifo, open_fifo, become_fifo_writer, false},
    {"leased-open", take_lease, open_leased, drop_lease, false},
    {"sleep", NULL, sleep_for_an_hour, NULL, true},
    {"spin", NULL, spin, NULL, false},
};
static const struct way *way;

static void *block(void *index) {
    started++;
    way->block((int)(long)index);
    finished++;
    return NULL;
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 3);
    for (int i = 0; i < COUNT(ways); i++)
        if (!strcmp(argv[1], ways[i].name)) way = &ways[i];
    count = atoi(argv[2]);
    CHECK(way != NULL && count <= MOST_THREADS);

    if (way->prepare) way->prepare();
    for (int i = 0; i < count; i++) START(block, i);
    AWAIT(started == count);
    settle();
    CHECK_EQ(finished, 0);

    released = true;
    if (way->release) way->release();
    if (!way->outlasts_the_test) AWAIT(finished == count);
    return passed();
}
