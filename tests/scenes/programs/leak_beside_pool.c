/* forgotten_watcher leaks, at 4 threads a second, until there are 95. The pool of 200 is healthy.
 *
 * kind: leak
 * says: forgotten_watcher
 * never: pool_worker
 */
#include "scene.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

static void *pool_worker(void *argument) {
    pthread_mutex_lock(&queue_lock);
    for (;;) pthread_cond_wait(&has_work, &queue_lock);
    return argument;
}

static void *forgotten_watcher(void *argument) {
    for (;;) pause();
    return argument;
}

static void *serve_reports(void *argument) {
    for (int i = 0; i < 95; i++) {
        pthread_detach(START(forgotten_watcher, 0));
        sleep_ms(i < 56 ? 10 : 250);
    }
    return argument;
}

int main(void) {
    start_many(200, pool_worker);
    start_many(1, serve_reports);
    sleep_ms(1000);
    ready();
}
