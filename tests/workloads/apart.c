/* apart switch|sleep|socket|thread GROUPS COUNT: groups of threads that share nothing, so that all
 * that they contend for is the runtime's. Each group repeats one operation COUNT times: a hand-over
 * through a semaphore, a short sleep, a byte through a socket, or starting and joining a thread.
 * Prints the number of operations. */
#include "workload.h"
#include <sys/socket.h>

static long count;

struct end {
    sem_t turn;
    struct end *other;
    int socket;
    char padding[64];
};

static void *hand_over(void *argument) {
    struct end *end = argument;
    for (long i = 0; i < count / 2; i++) {
        sem_wait(&end->turn);
        sem_post(&end->other->turn);
    }
    return NULL;
}

static void *nap(void *unused) {
    for (long i = 0; i < count / 2; i++) usleep(100);
    return unused;
}

static void *echo(void *argument) {
    struct end *end = argument;
    char byte;
    for (long i = 0; i < count / 2; i++)
        require(read(end->socket, &byte, 1) == 1 && write(end->socket, &byte, 1) == 1, "echo");
    return NULL;
}

static void *nothing(void *unused) { return unused; }

static void *start_and_join(void *unused) {
    for (long i = 0; i < count / 2; i++) pthread_join(start(nothing, NULL, 64), NULL);
    return unused;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void *(*run)(void *);
    } kinds[] = {
        {"switch", hand_over}, {"sleep", nap}, {"socket", echo}, {"thread", start_and_join}};
    void *(*run)(void *) = NULL;
    for (size_t i = 0; argc > 1 && i < sizeof kinds / sizeof *kinds; i++)
        if (!strcmp(argv[1], kinds[i].name)) run = kinds[i].run;
    require(run != NULL, "usage: apart switch|sleep|socket|thread GROUPS COUNT");
    long threads = 2 * argument(argc, argv, 2, 128);
    count = argument(argc, argv, 3, 10000);
    struct end *ends = calloc((size_t)threads, sizeof *ends);
    pthread_t *started = calloc((size_t)threads, sizeof *started);
    for (long i = 0; i < threads; i += 2) {
        int pair[2];
        require(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) && write(pair[0], "x", 1) == 1, "pair");
        for (int side = 0; side < 2; side++) {
            ends[i + side] = (struct end){.other = &ends[i + 1 - side], .socket = pair[side]};
            sem_init(&ends[i + side].turn, 0, (unsigned)side);
        }
    }
    for (long i = 0; i < threads; i++) started[i] = start(run, &ends[i], 64);
    for (long i = 0; i < threads; i++) pthread_join(started[i], NULL);
    printf("%ld\n", threads * (count / 2));
    free(started);
    free(ends);
}
