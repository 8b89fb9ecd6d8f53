/* A process forked while another thread held a lock, so its threads wait for a holder that is not
 * there.
 *
 * kind: abandoned_lock
 * says: 10 threads .* log_lock.* forked
 */
#include "scene.h"

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void *write_log(void *argument) {
    pthread_mutex_lock(&log_lock);
    for (;;) pause();
    return argument;
}

int main(void) {
    start_many(1, write_log);
    settle();
    if (fork_named("child") != 0)
        for (;;) pause();
    start_many(10, write_log);
    ready();
}
