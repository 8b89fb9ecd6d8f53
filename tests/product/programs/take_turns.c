/* take_turns: a thousand threads serve a connection each, whose client has sent all its requests in
 * advance, so that no call waits. Prints how many threads ever waited for three fair turns. */
#include "check.h"

#include <sys/resource.h>

enum { THREADS = 1000, REQUESTS = 60 };
static int connections[THREADS][2];
static pthread_barrier_t all_started;
static atomic_long served, starved;

static void *serve(void *index) {
    int fd = connections[(long)index][0];
    pthread_barrier_wait(&all_started);
    long longest_wait = 0;
    for (long request = 0, last = 0; request < REQUESTS; request++) {
        put_byte(fd, get_byte(fd));
        long now = served++;
        if (now - last > longest_wait) longest_wait = now - last;
        last = now;
    }
    starved += longest_wait > 3L * THREADS;
    return NULL;
}

int main(void) {
    struct rlimit files;
    MUST(getrlimit(RLIMIT_NOFILE, &files));
    files.rlim_cur = files.rlim_max;
    MUST(setrlimit(RLIMIT_NOFILE, &files));
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, connections[i]));
        CHECK_EQ(write(connections[i][1], (char[REQUESTS]){0}, REQUESTS), REQUESTS);
    }
    pthread_t threads[THREADS];
    START_ALL(threads, serve);
    JOIN_ALL(threads);
    printf("%ld\n", starved);
}
