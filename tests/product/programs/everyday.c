/* everyday [THREADS]: a little of all that a server does, with no need of /proc or a writable file.
 * Threads allocate, pass a byte round a ring of pipes, read a file, sleep, take a signal, spin
 * until preempted, and fork. */
#include "check.h"

enum { MOST_THREADS = 64, LAPS = 10 };

static int count, pipes[MOST_THREADS][2];
static const char *own_file;
static atomic_int spinning, signals;
static __thread long own_index;
static char *_Atomic shared_block;

static HANDLER(count_signal) { signals++; }

/* Most blocks are freed by another thread, which allocators with caches treat apart. */
static void allocate(void) {
    for (size_t size = 16; size <= 1 << 20; size *= 4) {
        char *block = malloc(size);
        CHECK(block != NULL);
        block[0] = block[size - 1] = 1;
        free(atomic_exchange(&shared_block, block));
    }
}

static void *work(void *index) {
    own_index = (long)index;
    for (int lap = 0; lap < LAPS; lap++) {
        put_byte(pipes[(own_index + 1) % count][1], get_byte(pipes[own_index][0]));
        allocate();
    }
    int file = MUST(open(own_file, O_RDONLY));
    CHECK_EQ(get_byte(file), 0x7f);
    MUST(close(file));
    sleep_ms(1);
    MUST(pthread_kill(pthread_self(), SIGUSR1));
    if (own_index < 4) {
        spinning++;
        SPIN_UNTIL(spinning == 4);
    }
    CHECK_EQ(own_index, (long)index);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[MOST_THREADS];
    own_file = argv[0];
    count = argc > 1 ? atoi(argv[1]) : 24;
    CHECK_BETWEEN(count, 4, MOST_THREADS);
    handle(SIGUSR1, count_signal, SA_RESTART);
    for (int i = 0; i < count; i++) MUST(pipe(pipes[i]));
    for (int i = 0; i < count; i++) threads[i] = START(work, i);
    put_byte(pipes[0][1], 'x');
    for (int i = 0; i < count; i++) JOIN(threads[i]);
    CHECK_EQ(signals, count);

    pid_t child = MUST(fork());
    if (child == 0) {
        allocate();
        _exit(0);
    }
    CHECK_EQ(reap(child), 0);
    return passed();
}
