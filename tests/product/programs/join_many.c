/* join_many COUNT: that many threads wait in pthread_join at once, each for the one before it. */
#include "check.h"

static sem_t may_end;

static void *wait_to_end(void *unused) {
    MUST(sem_wait(&may_end));
    return unused;
}

static void *join(void *thread) { return (void *)JOIN((pthread_t)thread); }

int main(int argc, char **argv) {
    CHECK(argc == 2);
    MUST(sem_init(&may_end, 0, 0));
    pthread_t last = START(wait_to_end, 7);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) last = START(join, last);
    settle();
    MUST(sem_post(&may_end));
    CHECK_EQ(JOIN(last), 7);
    return passed();
}
