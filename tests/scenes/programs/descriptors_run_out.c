/* The process has leaked all the descriptors that it may have, so accept fails and is tried again,
 * and clients wait.
 *
 * kind: descriptor_limit
 * says: 64 descriptors
 */
#include "scene.h"

#include <sys/resource.h>

static int listener;

static void *accept_clients(void *argument) {
    for (;;)
        if (accept(listener, NULL, NULL) < 0) sleep_ms(50);
    return argument;
}

int main(void) {
    struct sockaddr_in address;
    listener = listen_loopback(&address);
    if (fork_named("clients") == 0) {
        sleep_ms(100);
        for (int i = 0; i < 100; i++) connect_to(&address);
        for (;;) pause();
    }
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}));
    start_many(1, accept_clients);
    sleep_ms(400);
    ready();
}
