/* The collector that reads the log pipe has stopped. One thread is stuck writing to it with the
 * stream's lock held, and 299 wait for that lock.
 *
 * kind: pipe
 * says: 299 threads .* held by .* write to pipe.* full.* "collector"
 */
#include "scene.h"

static FILE *log_stream;

static NOINLINE void *serve_requests(void *argument) {
    for (long request = 0;; request++) {
        fprintf(log_stream, "worker %ld finished request %ld\n", (long)argument, request);
        sleep_ms(5);
    }
    return NULL;
}

int main(void) {
    int ends[2];
    MUST(pipe(ends));
    if (fork_named("collector") == 0)
        for (close(ends[1]);;) pause();
    close(ends[0]);
    log_stream = fdopen(ends[1], "w");
    setlinebuf(log_stream);
    start_many(300, serve_requests);
    sleep_ms(1000);
    ready();
}
