/* One read, write, receive or send, in whichever form the program made it. */
#pragma once
#include "interpose/fd/wait.h"

#include <sys/socket.h>
#include <sys/uio.h>

enum { MOST_AT_ONCE = 0x7ffff000 }; /* the kernel's MAX_RW_COUNT */

enum transfer_form { FORM_BUFFER, FORM_VECTOR, FORM_MESSAGE };

struct transfer {
    enum transfer_form form;
    bool writes;
    bool has_flags; /* it is a call for sockets alone */
    int flags;
    uintptr_t data; /* the buffer, the vector or the message's header */
    size_t length;  /* of the buffer or the vector */
};

static INLINE struct transfer transfer_of(const struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long number = number_of(t);
    switch (number) {
    case SYS_recvfrom:
    case SYS_sendto:
        return (struct transfer){FORM_BUFFER, number == SYS_sendto, true, (int)a[3], a[1], a[2]};
    case SYS_recvmsg:
    case SYS_sendmsg:
        return (struct transfer){FORM_MESSAGE, number == SYS_sendmsg, true, (int)a[2], a[1], 0};
    case SYS_read:
    case SYS_write:
        return (struct transfer){FORM_BUFFER, number == SYS_write, false, 0, a[1], a[2]};
    default:
        return (struct transfer){
            FORM_VECTOR, number == SYS_writev || number == SYS_pwritev2, false, 0, a[1], a[2]};
    }
}

/* What follows the bytes that have been moved. `message` may point at `part`. */
struct rest {
    struct msghdr message;
    struct iovec part;
};

/* rest.c */

/* Its bytes in all, up to MOST_AT_ONCE; 0 if they cannot be counted. */
size_t transfer_size(const struct transfer *transfer);

/* The remainder of a buffer that has been begun, or else all that have not. With `most`, no more
 * than that of one buffer. False if nothing follows. */
bool transfer_rest(const struct transfer *transfer, size_t done, size_t most, struct rest *rest);

/* stream.c */

/* Sends on a socket what follows `done` bytes, for a call that has waited or made progress. */
long stream_send_later(struct thread *t, const struct io_hold *hold,
                       const struct transfer *transfer, size_t done);

/* What Linux tells a call that was waiting for room in a Unix socket, where a new one gets that. */
long stream_error_for_waiter(const struct io_hold *hold, long error);

/* For a receive that waits for more than its first byte. */
io_attempt stream_attempt_gather;

/* The options with which a call waits for room in it. */
static inline unsigned stream_send_options(const struct descriptor *d) {
    /* poll says nothing when a full Unix socket's peer shuts down its reading. */
    return descriptor_is_socket(d) && PEEK(d->is_local) ? IO_DISTRUSTS_SILENCE : 0;
}

/* untriable.c: reads and writes a descriptor that has no flag for not waiting. */
long untriable_start(struct thread *t, struct descriptor *d, enum role role);
