/* A wake-up was lost: the workers sleep, and their caller spins on sched_yield until they finish.
 *
 * kind: busy_wait
 * says: await_workers
 */
#include "scene.h"

static sem_t work;
static atomic_int finished;

static NOINLINE void *compute(void *argument UNUSED) {
    for (;; finished++) sem_wait(&work);
    return NULL;
}

static NOINLINE void *await_workers(void *argument UNUSED) {
    while (!finished) sched_yield();
    return NULL;
}

int main(void) {
    sem_init(&work, 0, 0);
    start_many(4, compute);
    start_many(1, await_workers);
    ready();
}
