/* A plugin whose constructor starts a thread and waits for it, and whose destructor joins it. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

static pthread_t worker;
static sem_t asked, answered;
static long value;

static void *serve(void *argument) {
    while (sem_wait(&asked) == 0 && value >= 0) {
        value *= 2;
        sem_post(&answered);
    }
    return argument;
}

long plugin_double(long number) {
    value = number;
    sem_post(&asked);
    sem_wait(&answered);
    return value;
}

__attribute__((constructor)) static void start(void) {
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    if (pthread_create(&worker, NULL, serve, NULL) != 0 || plugin_double(1) != 2) abort();
}

__attribute__((destructor)) static void stop(void) {
    value = -1;
    sem_post(&asked);
    pthread_join(worker, NULL);
}
