/* 200 clients connected to our port and send nothing, and each keeps a thread.
 *
 * kind: idle_clients
 * says: 200 threads .* read_request for clients on our port
 * says: idle timeout
 */
#include "scene.h"

static void *read_request(void *client) {
    char byte;
    CHECK_EQ(read((int)(long)client, &byte, 1), 1);
    return NULL;
}

int main(void) {
    struct sockaddr_in address;
    int listener = listen_loopback(&address);
    for (int i = 0; i < 200; i++) {
        connect_to(&address);
        START(read_request, MUST(accept(listener, NULL, NULL)));
    }
    ready();
}
