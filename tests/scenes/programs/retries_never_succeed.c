/* 150 threads retry a connection that is refused, and sleep between tries. They are not leaked.
 *
 * kind: retrying
 * says: 150 threads .* connect_with_retry
 * never: [Ll]eak
 */
#include "scene.h"

static struct sockaddr_in cache;

static NOINLINE int connect_with_retry(void) {
    for (;; usleep(400000)) {
        int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));
        if (connect(fd, (struct sockaddr *)&cache, sizeof cache) == 0) return fd;
        close(fd);
    }
}

static void *handle_request(void *argument) {
    close(connect_with_retry());
    return argument;
}

int main(void) {
    bind_loopback(SOCK_STREAM, &cache);
    start_many(150, handle_request);
    ready();
}
