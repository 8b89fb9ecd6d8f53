/* Every worker of a pool of 32 waits for a subtask that sits in the same pool's queue.
 *
 * kind: no_progress
 * says: 32 threads .* await_subtask under run_request
 * says: no thread can make progress
 */
#include "scene.h"

enum { WORKERS = 32 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER, finished = PTHREAD_COND_INITIALIZER;
static int requests = 2 * WORKERS, subtasks, results;

static NOINLINE void await_subtask(void) {
    while (results == 0) pthread_cond_wait(&finished, &lock);
    results--;
}

static NOINLINE void run_request(void) {
    subtasks++;
    pthread_cond_signal(&has_work);
    await_subtask();
    requests++;
}

static NOINLINE void *pool_worker(void *argument UNUSED) {
    for (pthread_mutex_lock(&lock);;) {
        while (!requests && !subtasks) pthread_cond_wait(&has_work, &lock);
        if (requests)
            requests--, run_request();
        else
            subtasks--, results++, pthread_cond_signal(&finished);
    }
    return NULL;
}

int main(void) {
    start_many(WORKERS, pool_worker);
    ready();
}
