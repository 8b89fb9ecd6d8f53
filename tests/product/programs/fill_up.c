/* fill_up MOST: four threads race to start more until one is refused, or there are MOST in all.
 * Prints how many there were, and checks that one which ends makes room for another. */
#include "check.h"

enum { RACERS = 4 };

static atomic_long count = 1 + RACERS;
static long most;
static sem_t go, done, leave;

static void *stay(void *unused) {
    for (;;) pause();
    return unused;
}

static void *race(void *unused) {
    pthread_t thread;
    int error = 0;
    MUST(sem_wait(&go));
    while (count < most && !(error = pthread_create(&thread, NULL, stay, NULL))) count++;
    CHECK(error == 0 || error == EAGAIN);
    MUST(sem_post(&done));
    MUST(sem_wait(&leave));
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    most = atol(argv[1]);
    pthread_t racers[RACERS];
    for (int i = 0; i < RACERS; i++) racers[i] = START(race, NULL);
    for (int i = 0; i < RACERS; i++) MUST(sem_post(&go));
    for (int i = 0; i < RACERS; i++) MUST(sem_wait(&done));
    printf("%ld\n", count);
    for (int i = 0; i < RACERS; i++) MUST(sem_post(&leave));
    for (int i = 0; i < RACERS; i++) CHECK_EQ(pthread_join(racers[i], NULL), 0);
    for (int i = 0; i < RACERS; i++) START(stay, NULL);
}
