/* interpose/fd: what barrow knows about each of the program's descriptors, and how a call waits for
 * one in the netpoller. It uses interpose/call and below, and handles no call itself.
 *
 * barrow never changes a descriptor's flags for longer than a call, since other processes may share
 * them. What it remembers of those flags counts only while the descriptor is "private": while no
 * other descriptor, in any process, can name the same open file. */
#pragma once
#include "interpose/call/call.h"

enum descriptor_kind {
    KIND_UNKNOWN,
    KIND_FILE,
    KIND_DEVICE, /* only the real call will do */
    KIND_TERMINAL,
    KIND_PIPE,
    KIND_EVENT, /* eventfd, timerfd and the like */
    KIND_DATAGRAM,
    KIND_STREAM,
    KIND_TCP, /* a stream on which a short read means that nothing is left */
};

#define TIMEOUT_UNKNOWN ((nanos)-1)

/* A pipe's last call; see interpose/io/streak.h. */
struct streak {
    nanos at;
    int tid, m_tid;
    uint32_t switches, calls;
    int16_t sleepiness;
};

struct descriptor {
    struct poll_source source; /* its lock guards changes to the rest */
    _Atomic uint8_t kind;
    _Atomic uint8_t bound;    /* a file's, or 0 until it is needed */
    _Atomic bool nonblocking; /* only while it is private */
    _Atomic bool has_low_water;
    _Atomic bool refuses_nowait;     /* so a call on it cannot be tried */
    _Atomic bool has_had_writer;     /* of a pipe: poll then tells of its end */
    _Atomic bool wakes_one;          /* of an epoll instance: it has an EPOLLEXCLUSIVE member */
    _Atomic bool has_unseen_members; /* of an epoll instance: some may have been added unseen */
    _Atomic bool is_local;           /* of a socket: it is a Unix one */
    _Atomic uint32_t private_in; /* the epoch in which no other descriptor names its open file */
    _Atomic uint64_t drained;    /* one more than the count at which it was last empty, or 0 */
    nanos timeouts[2];           /* by role; only while it is private */
    uint64_t device;
    _Atomic uint32_t changers; /* calls that are setting its flags */

    struct streak streak;

    /* See hold.c. */
    uint32_t holders;
    _Atomic uint32_t users;
    _Atomic nanos used_at;
    struct hidden_fd orphan;
};

static inline bool descriptor_is_socket(const struct descriptor *d) {
    return PEEK(d->kind) >= KIND_DATAGRAM;
}

/* Files such as /proc/self/mountinfo report a change to the first who looks, and that must not be
 * the netpoller. */
static inline bool descriptor_tells_once(const struct descriptor *d) {
    return PEEK(d->kind) == KIND_FILE;
}

extern _Atomic uint32_t descriptor_epoch;

static inline bool descriptor_is_private(const struct descriptor *d) {
    return PEEK(d->private_in) == PEEK(descriptor_epoch);
}

static inline bool descriptor_never_waits(const struct descriptor *d) {
    return PEEK(d->nonblocking) && descriptor_is_private(d);
}

/* Another process may now have any open file of ours. */
static inline void descriptors_shared(void) { descriptor_epoch += 2; }

bool descriptors_start(void);
void descriptors_stop(void);

/* Whether nothing may be known of the G's descriptors, so that only the real calls will do. A
 * real-time G makes those too: it has its M, and a poller might not get to run for it. */
static inline bool descriptors_are_opaque(const struct thread *t) {
    return t->verbatim || t->g.record.locks & BARROW_LOCK_FILE_TABLE || PEEK(t->g.priority);
}

/* NULL if it is not open, or is one of barrow's own. */
struct descriptor *descriptor_of(const struct thread *t, long fd);

/* The same, but it asks the kernel nothing: NULL also if nothing is known. */
struct descriptor *descriptor_known(const struct thread *t, long fd);

/* For the result of a call that makes a descriptor, which they return. The second is for one whose
 * open file is new, and gives it a kind. */
long descriptor_created(const struct thread *t, long fd);
long descriptor_opened(const struct thread *t, long fd, enum descriptor_kind kind,
                       bool nonblocking);

/* Before those numbers are closed or replaced. It may sleep for a moment. */
void descriptors_closing(const struct thread *t, unsigned first, unsigned last);

/* Closes one, as the real call does. */
long descriptor_close(struct thread *t, int fd);

/* An integer of SOL_SOCKET, or 0 if it cannot be read. */
int socket_option(int fd, int name);

/* The kernel has contradicted what was known. */
void descriptor_misjudged(struct descriptor *d);

/* Keeps it out of the netpoller until it is closed. False if it was not in it. */
bool descriptor_leave_to_kernel(struct descriptor *d);

/* Forgets an orphan, which nobody holds any more, and closes it. It releases the source's lock. */
void descriptor_bury(struct descriptor *d);

/* A real call, during which the terminal sees whether the G blocks SIGTTIN and SIGTTOU. */
long call_on_terminal(struct thread *t, long number, const uint64_t a[6]);
