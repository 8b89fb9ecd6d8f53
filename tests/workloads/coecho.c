/* coecho: an echo server on 127.0.0.1 with one thread, a coroutine per connection and plain
 * blocking calls, so that on Linux any silent client stalls it. Prints its port. */
#include "round_robin.h"
#include "server.h"

static void echo(long connection) {
    int fd = (int)connection;
    char data[512];
    for (long got; (got = read(fd, data, sizeof data)) > 0 && write(fd, data, got) == got;)
        coroutine_yield();
    close(fd);
}

static void accept_clients(long listener) {
    for (;;) {
        int fd = accept((int)listener, NULL, NULL);
        if (fd >= 0) coroutine_start(echo, fd);
        coroutine_yield();
    }
}

int main(void) {
    coroutine_start(accept_clients, start_listening());
    coroutines_run_to_end();
}
