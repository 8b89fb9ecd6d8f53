/* httpd: a blocking thread-per-connection HTTP server on 127.0.0.1, for wrk.
 * Prints its port. A request must fit one read. */
#include "workload.h"
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <signal.h>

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
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    signal(SIGPIPE, SIG_IGN);
    require(!bind(listener, (void *)&address, size) && !listen(listener, 4096), "listen");
    getsockname(listener, (void *)&address, &size);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    for (;;) {
        long fd = accept(listener, NULL, NULL);
        if (fd >= 0) pthread_detach(start(serve, (void *)fd, 0));
    }
}
