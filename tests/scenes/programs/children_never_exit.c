/* Each of 100 threads runs a command that hangs, and waits for it.
 *
 * kind: child
 * says: 100 threads .* in reap under run_check
 * says: "sleep 60"
 */
#include "scene.h"

static NOINLINE void *run_check(void *argument UNUSED) {
    pid_t child = fork_named("check");
    if (child == 0) execlp("sleep", "sleep", "60", NULL), _exit(127);
    return (void *)(long)reap(child);
}

int main(void) {
    start_many(100, run_check);
    sleep_ms(2000);
    ready();
}
