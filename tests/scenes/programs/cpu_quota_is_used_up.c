/* 40 request threads need about half a CPU, in a cgroup that allows a tenth.
 *
 * kind: cpu_quota
 * needs: quota
 * says: 10% of a CPU.* throttled
 * never: serve_requests|hog
 */
#include "scene.h"

static NOINLINE void *serve_requests(void *argument UNUSED) {
    for (;; sleep_ms(20))
        for (double began = clock_ms(CLOCK_THREAD_CPUTIME_ID);
             clock_ms(CLOCK_THREAD_CPUTIME_ID) < began + 0.25;)
            for (volatile int step = 0; step < 10000; step++)
                ;
    return NULL;
}

int main(void) {
    start_many(40, serve_requests);
    ready();
}
