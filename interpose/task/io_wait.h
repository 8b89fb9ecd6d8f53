/* What a thread keeps while its call waits for descriptors. interpose/fd/wait.h works on it. */
#pragma once
#include "runtime/wait/netpoll.h"

struct descriptor;
struct thread;

/* One descriptor of the call. */
struct io_hold {
    struct poll_waiter waiter;
    struct descriptor *d; /* NULL if the number names nothing that can be waited for */
    int number;           /* as the program gave it */
    int fd;               /* the number that names the same open file now */
    uint32_t seen;        /* the source's count, from before the last attempt */
    uint16_t generation;
    uint16_t answer; /* for poll and select: what the kernel last said of it */
    bool is_held;
};

/* Tries the call without waiting. No lock is held meanwhile. */
typedef long io_attempt(struct thread *t, struct io_hold *holds);

enum { IO_FEW_HOLDS = 3 };

struct io_wait {
    io_attempt *attempt;
    struct io_hold *holds;
    uint32_t count;
    uint16_t options; /* enum io_option */
    bool has_joined;
    nanos limit; /* a length, which becomes the call's deadline when it has to wait; or 0 */
    nanos pause; /* a length, after which it tries again even without an event; or 0 */
    nanos since; /* when it first parked, if it has IO_TRUSTS_EVENTS; or 0 */
    struct io_hold few[IO_FEW_HOLDS];
};
