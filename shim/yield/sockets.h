/* Small questions about an open descriptor. */
#pragma once
#include <fcntl.h>
#include <stdbool.h>
#include <sys/socket.h>

/* 0 if it is no socket. */
static inline int socket_option(int fd, int name) {
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

/* False if the program has set O_NONBLOCK, or the descriptor is not open. */
static inline bool descriptor_blocks(int fd) { return !(fcntl(fd, F_GETFL) & O_NONBLOCK); }
