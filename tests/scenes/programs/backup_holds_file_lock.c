/* Another process, which has been stopped, holds the lock on a file that 30 threads want.
 *
 * kind: file_lock
 * says: 30 threads .* append_record.*journal.* "backup" .* is stopped
 */
#include "scene.h"

#include <sys/file.h>

static char path[64];

static void *append_record(void *argument) {
    MUST(flock(MUST(open(path, O_RDWR)), LOCK_EX));
    return argument;
}

int main(void) {
    snprintf(path, sizeof path, "/proc/self/fd/%ld", MUST(memfd_create("journal", 0)));
    if (fork_named("backup") == 0) append_record(NULL), raise(SIGSTOP);
    sleep_ms(200);
    start_many(30, append_record);
    ready();
}
