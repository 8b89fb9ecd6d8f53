/* Threads read a child's stdout to its end, while the child waits to write to a stderr that nobody
 * reads.
 *
 * kind: deadlock
 * says: convert_image.* "convert".* write to the full pipe
 */
#include "scene.h"

static void *convert_image(void *argument) {
    static char noise[4096];
    int out[2], errors[2];
    MUST(pipe(out));
    MUST(pipe(errors));
    if (fork_named("convert") == 0) {
        dup2(out[1], STDOUT_FILENO);
        dup2(errors[1], STDERR_FILENO);
        for (int fd = 3; fd < 100; fd++) close(fd);
        for (;;) MUST(write(STDERR_FILENO, noise, sizeof noise));
    }
    close(out[1]);
    close(errors[1]);
    for (char byte; read(out[0], &byte, 1) == 1;) continue;
    return argument;
}

int main(void) {
    for (int i = 0; i < 6; i++, sleep_ms(30)) start_many(1, convert_image);
    ready();
}
