/* What the workloads that serve connections share. */
#pragma once
#include "workload.h"
#include <arpa/inet.h>
#include <signal.h>

static inline void exit_cleanly(int number UNUSED) { _exit(0); }

/* Listens on a free loopback port, and prints it. From then on SIGTERM is an ordinary exit, which
 * lets a preloaded library report. */
static inline int start_listening(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTERM, exit_cleanly);
    require(!bind(listener, (void *)&address, size) && !listen(listener, 4096), "listen");
    getsockname(listener, (void *)&address, &size);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return listener;
}
