/* One read, write, receive or send, with the result that a blocking call has on Linux. */
#pragma once
#include "shim/coroutine/descriptors.h"
#include <sys/socket.h>

#define TRANSFER_MOST_BYTES ((size_t)0x7ffff000) /* Linux's limit for one call */

struct transfer {
    int fd, flags; /* the flags of send and recv */
    bool writes;
    enum yield_fd_kind kind;
    struct msghdr *message; /* a receive updates its lengths and flags */
};

/* The caller may yield. Returns the bytes moved, or a negative error. */
long transfer_run(const struct transfer *transfer);

size_t transfer_size_of(const struct iovec *parts, size_t count);

/* Receives ask for SO_RCVLOWAT only once the program has set it somewhere. */
void transfer_note_low_water_mark(void);
