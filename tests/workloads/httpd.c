/* httpd: a blocking thread-per-connection HTTP server on 127.0.0.1, for wrk.
 * Prints its port. A request must fit one read. SIGTERM ends it with status 0. */
#include "server.h"
#include <netinet/tcp.h>

static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhello\n";

static void *serve(void *arg) {
    int fd = (int)(long)arg, on = 1;
    char request[512];
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    while (read(fd, request, sizeof request) > 0 && write(fd, reply, sizeof reply - 1) > 0) {
    }
    close(fd);
    return NULL;
}

int main(void) {
    int listener = start_listening();
    for (;;) {
        long fd = accept(listener, NULL, NULL);
        if (fd >= 0) pthread_detach(start(serve, (void *)fd, 0));
    }
}
