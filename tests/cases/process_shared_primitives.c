/* Threads of two processes share a barrier, a semaphore, a rwlock and a PI mutex. When a thread,
 * not its process, ends holding a shared robust mutex, a waiter in the other process is told. */
#include "scenes.h"

enum { ROUNDS = 10, THREADS = 3 };

static struct {
    pthread_barrier_t barrier;
    pthread_rwlock_t rwlock;
    pthread_mutex_t inheriting, robust;
    sem_t semaphore, held, seen;
    long counts[3];
} * shared;

static void add_slowly(int which) {
    long before = shared->counts[which];
    usleep(200);
    shared->counts[which] = before + 1;
}

static void *contend(void *argument UNUSED) {
    for (int round = 1; round <= ROUNDS; round++) {
        MUST(sem_wait(&shared->semaphore));
        add_slowly(0);
        MUST(sem_post(&shared->semaphore));
        CHECK_EQ(pthread_rwlock_wrlock(&shared->rwlock), 0);
        add_slowly(1);
        CHECK_EQ(pthread_rwlock_unlock(&shared->rwlock), 0);
        CHECK_EQ(pthread_mutex_lock(&shared->inheriting), 0);
        add_slowly(2);
        CHECK_EQ(pthread_mutex_unlock(&shared->inheriting), 0);
        pthread_barrier_wait(&shared->barrier);
        for (int i = 0; i < 3; i++) CHECK_EQ(shared->counts[i], round * 2 * THREADS);
        pthread_barrier_wait(&shared->barrier);
    }
    return NULL;
}

static void *end_holding(void *argument UNUSED) {
    CHECK_EQ(pthread_mutex_lock(&shared->robust), 0);
    sem_post(&shared->held);
    sleep_ms(20);
    return NULL;
}

static void take_part(long is_child) {
    pthread_t threads[THREADS];
    START_ALL(threads, contend);
    JOIN_ALL(threads);
    if (!is_child) return;
    JOIN(START(end_holding, 0));
    sem_wait(&shared->seen);
}

int main(void) {
    pthread_barrierattr_t barrier;
    pthread_rwlockattr_t rwlock;
    pthread_mutexattr_t mutex;
    become_threaded();
    shared = map(PAGE, PROT_READ | PROT_WRITE, MAP_SHARED);
    pthread_barrierattr_init(&barrier);
    pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->barrier, &barrier, 2 * THREADS);
    pthread_rwlockattr_init(&rwlock);
    pthread_rwlockattr_setpshared(&rwlock, PTHREAD_PROCESS_SHARED);
    pthread_rwlock_init(&shared->rwlock, &rwlock);
    pthread_mutexattr_init(&mutex);
    pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&mutex, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->robust, &mutex);
    pthread_mutexattr_setrobust(&mutex, PTHREAD_MUTEX_STALLED);
    pthread_mutexattr_setprotocol(&mutex, PTHREAD_PRIO_INHERIT);
    if (pthread_mutex_init(&shared->inheriting, &mutex) != 0) skip("no PI mutexes");
    sem_init(&shared->semaphore, 1, 1);
    sem_init(&shared->held, 1, 0);
    sem_init(&shared->seen, 1, 0);

    pid_t child = start_child(take_part, true);
    take_part(false);
    struct timespec until = deadline(CLOCK_REALTIME, PATIENCE_MS);
    MUST(sem_timedwait(&shared->held, &until));
    CHECK_EQ(pthread_mutex_timedlock(&shared->robust, &until), EOWNERDEAD);
    sem_post(&shared->seen);
    CHECK_EQ(reap(child), 0);
    return passed();
}
