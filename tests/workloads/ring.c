/* ring THREADS HOPS TOKENS: tokens travel round a ring of threads, each hop through a
 * mutex and a condition variable. Prints nanoseconds per hop. */
#include "workload.h"

static struct seat {
    _Alignas(64) pthread_mutex_t lock;
    pthread_cond_t arrived;
    long tokens;
} * seats;
static long count, laps;
static __thread long my_laps;

static void give(struct seat *seat) {
    pthread_mutex_lock(&seat->lock);
    seat->tokens++;
    pthread_mutex_unlock(&seat->lock);
    pthread_cond_signal(&seat->arrived);
}

static void *play(void *arg) {
    struct seat *seat = arg, *next = &seats[(seat - seats + 1) % count];
    for (long i = 0; i < laps; i++) {
        pthread_mutex_lock(&seat->lock);
        while (!seat->tokens) pthread_cond_wait(&seat->arrived, &seat->lock);
        seat->tokens--;
        pthread_mutex_unlock(&seat->lock);
        my_laps++;
        give(next);
    }
    require(my_laps == laps, "thread-local lap count");
    return NULL;
}

int main(int argc, char **argv) {
    count = argument(argc, argv, 1, 2);
    laps = argument(argc, argv, 2, 400000) / count;
    long tokens = argument(argc, argv, 3, 1);
    seats = aligned_alloc(64, count * sizeof *seats);
    pthread_t *threads = calloc(count, sizeof *threads);
    for (long i = 0; i < count; i++)
        seats[i] = (struct seat){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
    for (long i = 0; i < count; i++) threads[i] = start(play, &seats[i], 0);
    double began = seconds();
    for (long i = 0; i < tokens; i++) give(&seats[i * count / tokens]);
    for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
    printf("%.1f\n", (seconds() - began) * 1e9 / (double)(laps * count));
}
