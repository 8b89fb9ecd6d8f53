/* Threads fork at once beside busy ones, with atfork handlers that wait for a contended mutex, and
 * each child starts threads. A child forked in a handler returns from it into the interrupted read.
 */
#include "scenes.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long left, right;
static atomic_int forked = -1;
static int ends[2];

static void lock(void) { CHECK_EQ(pthread_mutex_lock(&mutex), 0); }
static void unlock(void) { CHECK_EQ(pthread_mutex_unlock(&mutex), 0); }

static void update(void) {
    lock();
    CHECK_EQ(left++, right);
    usleep(50);
    right++;
    unlock();
}

static void live(long generations) {
    update();
    become_threaded();
    if (generations) CHECK_EQ(reap(start_child(live, generations - 1)), 0);
}

static void *fork_often(void *argument UNUSED) {
    for (int round = 0; round < 6; round++) CHECK_EQ(reap(start_child(live, round % 2)), 0);
    return NULL;
}

static HANDLER(fork_here) { forked = MUST(_Fork()); }

static long read_in_both(long unused UNUSED) {
    put_byte(ends[0], 'r');
    char byte = get_byte(ends[0]);
    CHECK(!is_blocked(SIGUSR1));
    if (forked == 0) _exit(byte);
    return byte;
}

int main(void) {
    pthread_t threads[CROWD];
    pthread_atfork(lock, unlock, unlock);
    struct bystanders *others = gather(update);
    START_ALL(threads, fork_often);
    JOIN_ALL(threads);
    dismiss(others);

    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    handle(SIGUSR1, fork_here, SA_RESTART);
    struct errand *reader = begin(read_in_both, 0);
    get_byte(ends[1]);
    pthread_kill(reader->thread, SIGUSR1);
    AWAIT(forked > 0);
    CHECK_EQ(write(ends[1], "xx", 2), 2);
    CHECK_EQ(finish(reader), 'x');
    CHECK_EQ(reap(forked), 'x');
    return passed();
}
