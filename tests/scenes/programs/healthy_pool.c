/* Nothing is wrong: a fixed pool of 200, made at start-up, waits for work.
 *
 * kind: healthy
 * says: 200 threads wait in pool_worker for work
 */
#include "scene.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

static void *pool_worker(void *argument) {
    pthread_mutex_lock(&queue_lock);
    for (;;) pthread_cond_wait(&has_work, &queue_lock);
    return argument;
}

int main(void) {
    start_many(200, pool_worker);
    ready();
}
