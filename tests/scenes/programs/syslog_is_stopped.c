/* The log daemon has been stopped and its socket's queue is full, so 25 threads block sending to
 * it.
 *
 * kind: hung_peer
 * says: 25 threads .* log_event to send to @.* "logd" .* is stopped
 */
#include "scene.h"

#include <sys/un.h>

static struct sockaddr_un address;
static socklen_t size = sizeof address;

static void *log_event(void *argument) {
    for (int fd = MUST(socket(AF_UNIX, SOCK_DGRAM, 0));;)
        MUST(sendto(fd, "event", 5, 0, (struct sockaddr *)&address, size));
    return argument;
}

int main(void) {
    int server = MUST(socket(AF_UNIX, SOCK_DGRAM, 0));
    MUST(bind(server, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)));
    MUST(getsockname(server, (struct sockaddr *)&address, &size));
    if (fork_named("logd") == 0) raise(SIGSTOP);
    close(server);
    start_many(25, log_event);
    sleep_ms(200);
    ready();
}
