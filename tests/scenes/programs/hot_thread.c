/* One thread uses most of a CPU. The other 50 are idle.
 *
 * kind: hog
 * says: "compactor" .* of a CPU in compact
 * never: idle_worker
 */
#include "scene.h"

static void *idle_worker(void *argument) {
    for (;;) pause();
    return argument;
}

static void *compact(void *argument) {
    pthread_setname_np(pthread_self(), "compactor");
    for (;; usleep(2000))
        for (volatile long i = 0; i < 3000000; i++) continue;
    return argument;
}

int main(void) {
    start_many(50, idle_worker);
    start_many(1, compact);
    ready();
}
