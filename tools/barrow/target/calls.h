/* What a system call is named, what it waits for, and which file its arguments point at. */
#pragma once
#include "target/mounts.h"
#include "target/sockets.h"

enum call_kind {
    CALL_OTHER,
    CALL_FILE,       /* waits for a filesystem */
    CALL_PEER,       /* waits for another party, and needs a kernel thread even on barrow */
    CALL_COMPLETION, /* the same, for asynchronous I/O */
    /* barrow parks the rest. */
    CALL_FUTEX,
    CALL_SLEEP,
    CALL_READ,
    CALL_WRITE,
    CALL_POLL,
    CALL_SIGNAL,
};

/* What kind of thing a call's descriptor is. */
enum channel {
    CHANNEL_NONE, /* a file, or unknown */
    CHANNEL_SOCKET,
    CHANNEL_PIPE,
    CHANNEL_DEVICE,
    CHANNEL_EVENTS,         /* an eventfd or the like, or too many descriptors to tell apart */
    CHANNEL_NOTHING_POLLED, /* the poll is only a way to sleep */
};

struct call {
    long number; /* or NO_CALL */
    uint64_t arg[6];
    enum call_kind kind;
    const char *target;  /* cleaned; NULL if it has none */
    struct mount *mount; /* of a CALL_FILE, if known */

    /* Of a poll's few descriptors, these describe the one that tells most. */
    enum channel channel;
    int descriptor;
    bool for_writing;
    const struct socket *socket; /* NULL if the tables lack it */
};

/* The kernel's name, and the one that programs know it by: "openat" and "open". */
const char *call_kernel_name(long number);
const char *call_name(long number);

/* By the number alone, so a read is CALL_READ even from a file. */
enum call_kind call_kind_of(long number);

struct call call_describe(struct mounts *mounts, long number, const uint64_t arg[6]);
const char *call_descriptor_target(struct mounts *mounts, int descriptor);
