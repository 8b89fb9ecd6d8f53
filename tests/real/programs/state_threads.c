/* State Threads in the first thread: 200 loopback clients and their servers, which pass work to 64
 * pthreads. */
#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <st.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CLIENTS = 200, ROUNDS = 20, WORKERS = 64, STACK = 64 * 1024 };
#define FOREVER ST_UTIME_NO_TIMEOUT
#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

struct message {
    uint64_t digest;
    unsigned char bytes[1000];
};

static struct sockaddr_in address;
static st_netfd_t listener;
static int echoes, digests, interrupted;

static struct worker {
    pthread_t thread;
    int ends[2];
    st_netfd_t line;
    st_mutex_t turn;
} workers[WORKERS];

static uint64_t digest_of(const struct message *message) {
    uint64_t digest = 0;
    for (size_t n = 0; n < sizeof message->bytes; n++)
        digest = digest * 1000003 + message->bytes[n];
    return digest;
}

/* A pthread, with plain blocking calls. */
static void *work(void *argument) {
    struct worker *worker = argument;
    struct message message;
    while (recv(worker->ends[1], &message, sizeof message, MSG_WAITALL) == sizeof message) {
        message.digest = digest_of(&message);
        MUST(write(worker->ends[1], &message, sizeof message) == sizeof message);
    }
    return NULL;
}

static void exchange(st_netfd_t peer, const struct message *out, struct message *in) {
    MUST(st_write(peer, out, sizeof *out, FOREVER) == sizeof *out);
    MUST(st_read_fully(peer, in, sizeof *in, FOREVER) == sizeof *in);
}

static void *serve(void *argument) {
    struct worker *worker = argument;
    struct message message;
    st_netfd_t peer = st_accept(listener, NULL, NULL, FOREVER);
    MUST(peer);
    while (st_read_fully(peer, &message, sizeof message, FOREVER) == sizeof message) {
        MUST(st_mutex_lock(worker->turn) == 0);
        exchange(worker->line, &message, &message);
        MUST(st_mutex_unlock(worker->turn) == 0);
        MUST(st_write(peer, &message, sizeof message, FOREVER) == sizeof message);
    }
    MUST(st_netfd_close(peer) == 0);
    return NULL;
}

static void *converse(void *argument) {
    unsigned seed = (uintptr_t)argument;
    st_netfd_t peer = st_netfd_open_socket(socket(AF_INET, SOCK_STREAM, 0));
    MUST(peer && st_connect(peer, (struct sockaddr *)&address, sizeof address, FOREVER) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        struct message sent = {0}, got;
        for (size_t n = 0; n < sizeof sent.bytes; n++) sent.bytes[n] = rand_r(&seed);
        exchange(peer, &sent, &got);
        echoes += !memcmp(sent.bytes, got.bytes, sizeof sent.bytes);
        digests += got.digest == digest_of(&sent);
        st_usleep(rand_r(&seed) % 3000);
    }
    MUST(st_netfd_close(peer) == 0);
    return NULL;
}

static void *doze(void *unused) {
    if (st_sleep(600) < 0 && errno == EINTR) interrupted++;
    return unused;
}

int main(void) {
    MUST(st_set_eventsys(ST_EVENTSYS_POLL) == 0 && st_init() == 0);
    for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
        MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, worker->ends) == 0);
        MUST((worker->line = st_netfd_open_socket(worker->ends[0])) &&
             (worker->turn = st_mutex_new()));
        MUST(pthread_create(&worker->thread, NULL, work, worker) == 0);
    }

    int fd = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t size = sizeof address;
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    MUST(bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, CLIENTS) == 0);
    MUST(getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
         (listener = st_netfd_open_socket(fd)));

    st_thread_t servers[CLIENTS], clients[CLIENTS], dozers[CLIENTS];
    for (uintptr_t n = 0; n < CLIENTS; n++) {
        MUST(servers[n] = st_thread_create(serve, &workers[n % WORKERS], 1, STACK));
        MUST(clients[n] = st_thread_create(converse, (void *)n, 1, STACK));
        MUST(dozers[n] = st_thread_create(doze, NULL, 1, STACK));
    }
    for (int n = 0; n < CLIENTS; n++) MUST(st_thread_join(clients[n], NULL) == 0);
    for (int n = 0; n < CLIENTS; n++) {
        st_thread_interrupt(dozers[n]);
        MUST(st_thread_join(servers[n], NULL) == 0 && st_thread_join(dozers[n], NULL) == 0);
    }
    for (struct worker *worker = workers; worker < workers + WORKERS; worker++)
        MUST(st_netfd_close(worker->line) == 0 && pthread_join(worker->thread, NULL) == 0);
    printf("%d echoes, %d digests, %d interrupted\n", echoes, digests, interrupted);
    return 0;
}
