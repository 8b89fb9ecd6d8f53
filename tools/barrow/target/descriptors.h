/* All of a process's descriptors, including those that no thread is seen to wait on. */
#pragma once
#include "target/sockets.h"

struct descriptors {
    size_t count, limit; /* each is 0 if unknown */
    const struct socket **sockets;
    size_t socket_count;
};

struct descriptors descriptors_of(const struct process *process);
