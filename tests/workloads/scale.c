/* scale threads|timers|descriptors|futex COUNT: COUNT threads wait at once, and are then released
 * and joined. Prints the CPU nanoseconds per thread, which should not grow with COUNT.
 *
 *   threads      each waits on a semaphore of its own; creating them counts too
 *   timers       each sleeps five times, until scattered moments
 *   descriptors  each reads an eventfd of its own
 *   futex        all wait on one semaphore, and are woken one at a time */
#include "workload.h"
#include <sys/eventfd.h>

static long count;
static sem_t arrived, shared, *own;
static int *descriptors;
static pthread_barrier_t all_started;

static void wait_on_own(long index) { sem_wait(&own[index]); }
static void post_own(long index) { sem_post(&own[index]); }
static void wait_on_shared(long index UNUSED) { sem_wait(&shared); }
static void post_shared(long index UNUSED) { sem_post(&shared); }

static void sleep_scattered(long index) {
    for (long i = 1; i <= 5; i++) usleep(100000 + index * i * 7919 % 100000);
}

static void read_descriptor(long index) {
    eventfd_t value;
    require(!eventfd_read(descriptors[index], &value), "read an eventfd");
}

static void write_descriptor(long index) {
    require(!eventfd_write(descriptors[index], 1), "write an eventfd");
}

static const struct kind {
    const char *name;
    void (*wait)(long index), (*release)(long index);
} kinds[] = {
    {"threads", wait_on_own, post_own},
    {"timers", sleep_scattered, NULL},
    {"descriptors", read_descriptor, write_descriptor},
    {"futex", wait_on_shared, post_shared},
};
static const struct kind *kind;

static void *waiter(void *arg) {
    pthread_barrier_wait(&all_started);
    sem_post(&arrived);
    kind->wait((long)arg);
    return NULL;
}

static void prepare(void) {
    own = calloc(count, sizeof *own);
    descriptors = calloc(count, sizeof *descriptors);
    sem_init(&arrived, 0, 0);
    sem_init(&shared, 0, 0);
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (long i = 0; i < count; i++) {
        sem_init(&own[i], 0, 0);
        if (kind->wait == read_descriptor) descriptors[i] = eventfd(0, 0);
        require(descriptors[i] >= 0, "eventfd");
    }
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc > 1 && i < sizeof kinds / sizeof *kinds; i++)
        if (!strcmp(argv[1], kinds[i].name)) kind = &kinds[i];
    require(kind != NULL, "usage: scale threads|timers|descriptors|futex COUNT");
    count = argument(argc, argv, 2, 10000);
    pthread_t *threads = calloc(count, sizeof *threads);
    prepare();

    double began = cpu_seconds();
    for (long i = 0; i < count; i++) threads[i] = start(waiter, (void *)i, 64);
    if (kind->wait != wait_on_own) began = cpu_seconds();
    pthread_barrier_wait(&all_started);
    for (long i = 0; i < count; i++) sem_wait(&arrived);
    for (long i = 0; kind->release && i < count; i++) kind->release(i);
    for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
    printf("%.0f\n", (cpu_seconds() - began) * 1e9 / (double)count);
}
