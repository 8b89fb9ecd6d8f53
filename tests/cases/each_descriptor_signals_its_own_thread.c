/* With F_SETOWN_EX each descriptor sends its plain SIGIO to its own thread, however many threads
 * own one. */
#include "check.h"

static int pipes[3][2];
static atomic_int tids[3], taker;
static atomic_bool done;

static HANDLER(note) { taker = gettid(); }

static void *own_a_pipe(void *argument) {
    long index = (long)argument;
    MUST(pipe(pipes[index]));
    MUST(fcntl(pipes[index][0], F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, gettid()}));
    MUST(fcntl(pipes[index][0], F_SETFL, O_ASYNC));
    tids[index] = gettid();
    AWAIT(done);
    return NULL;
}

int main(void) {
    pthread_t threads[3];
    int misdirected = 0;
    handle(SIGIO, note, SA_RESTART);
    START_ALL(threads, own_a_pipe);
    AWAIT(tids[0] && tids[1] && tids[2]);
    for (int index = 0; index < COUNT(threads); index++) {
        taker = 0;
        put_byte(pipes[index][1], 'x');
        AWAIT(taker);
        misdirected += taker != tids[index];
    }
    CHECK_EQ(misdirected, 0);
    done = true;
    JOIN_ALL(threads);
    return passed();
}
