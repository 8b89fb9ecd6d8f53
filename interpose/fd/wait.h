/* The one loop in which calls wait for descriptors.
 *
 * A handler describes the call's descriptors, and gives a function that attempts it. The loop
 * repeats the attempt for as long as the real call would have blocked, and holds the open files
 * meanwhile, as Linux does. A later attempt is not a new call: `call.waited` and `call.progress`
 * tell it what has happened, and it gives the result of a call that has been in the kernel since.
 */
#pragma once
#include "interpose/fd/fd.h"

/* An attempt returns the call's result, minus EAGAIN to wait, or one of the first three. */
enum {
    IO_GOES_ON = -4010,     /* it has made progress, and is to be repeated at once */
    IO_CANNOT_WAIT = -4011, /* only the real call will do */
    IO_LATE = -4012,        /* the call's time is up */
    IO_SIGNALLED = -4013,   /* a handler is to run */
    IO_CLOSED = -4014,      /* a number was closed before its file could be held */
    IO_SUSPENDED = -4015,   /* for `call.tries_only`: it would park now */
};

enum io_option {
    /* It waits as poll does, whatever O_NONBLOCK and the socket's timeouts say. */
    IO_POLLS = 1,
    /* Its attempts use the program's numbers, whatever those name by now. */
    IO_BY_NUMBER = 2,
    /* Nothing but input can end it, so it need not be tried if there has been none since the
     * descriptor was last found empty. */
    IO_WANTS_ONLY_INPUT = 4,
    /* Its attempts ask io_was_seen_readable. */
    IO_TRUSTS_EVENTS = 8,
    /* It cannot be tried, so its attempts ask io_is_ready. It joins the waiters first. */
    IO_IN_TURN = 16,
    /* The other side can see it begin long before it ends, so it holds its file from the start. */
    IO_HOLDS_FIRST = 32,
    /* It may be ready without any event, and tries again ever more seldom. */
    IO_DISTRUSTS_SILENCE = 64,
};

#define FOR_EACH_HOLD(hold, wait)                                                                  \
    for (struct io_hold *hold = (wait)->holds; (hold) < (wait)->holds + (wait)->count; (hold)++)

/* Makes room for that many holds, which the caller must then describe. NULL without memory. */
struct io_hold *io_begin(struct thread *t, size_t count, io_attempt *attempt, unsigned options);

/* `d` is NULL for a number that is not to be waited for. */
static inline void io_describe(struct io_hold *hold, struct descriptor *d, int number,
                               enum role role, unsigned events) {
    hold->waiter.source = NULL;
    hold->waiter.role = (uint8_t)role;
    hold->waiter.events = events;
    hold->d = d;
    hold->number = hold->fd = number;
    hold->is_held = false;
    if (!d) return;
    hold->generation = ACQUIRE(d->source.generation);
    hold->seen = netpoll_count(&d->source);
}

/* Lets go of the files. It is the call's `cleanup` from when there is anything to let go of. */
void io_end(struct thread *t);

static inline bool io_has_begun(const struct thread *t) { return t->call.cleanup == io_end; }

enum barrow_wait io_wait_reason(const struct io_wait *wait);

/* The loop. `outcome` is that of an attempt which the caller has just made, or else IO_GOES_ON. It
 * returns the call's result, CALL_PARKED, or any of the values above but IO_GOES_ON. */
long io_wait(struct thread *t, long outcome);

/* The same, for a call that reads or writes its first descriptor. It gives what Linux does when
 * such a call is late or interrupted, and makes the real call if only that will do. */
long io_transfer(struct thread *t, long outcome);

static inline long io_resume(struct thread *t) { return io_transfer(t, IO_GOES_ON); }

static inline bool io_is_drained(const struct io_hold *hold) {
    return PEEK(hold->d->drained) == hold->seen + 1UL && !PEEK(hold->d->source.sticky_events);
}

/* Begins such a call. One that need not wait takes no lock, and never enters the loop. */
static INLINE long io_start(struct thread *t, struct descriptor *d, enum role role,
                            io_attempt *attempt, unsigned options) {
    struct io_hold *hold = io_begin(t, 1, attempt, options);
    io_describe(hold, d, (int)arguments_of(t)[0], role, role == WRITER ? EPOLLOUT : EPOLLIN);
    bool defers = options & (IO_IN_TURN | IO_HOLDS_FIRST) ||
                  (options & IO_WANTS_ONLY_INPUT && io_is_drained(hold));
    long outcome = defers ? IO_GOES_ON : attempt(t, hold);
    return LIKELY(outcome >= 0) ? t->call.progress ?: outcome : io_transfer(t, outcome);
}

/* After any call that takes input. `seen` is the source's count from before it. */
static inline void io_note_input(struct descriptor *d, uint32_t seen, bool left_nothing) {
    STORE(d->drained, left_nothing ? seen + 1UL : 0);
    STORE(d->source.readable_since, 0);
}

/* For attempts. */

/* Whether the netpoller has found it readable, and no more than that, during this call. */
bool io_was_seen_readable(const struct thread *t, const struct io_hold *hold);

/* Whether the G is first in line for it, and poll says that it is ready. */
bool io_is_ready(struct thread *t, const struct io_hold *hold);
static inline bool io_is_first(const struct io_hold *hold) {
    return !hold->waiter.source || !__atomic_load_n(&hold->waiter.link.previous, __ATOMIC_RELAXED);
}

/* A real call on it, which is not expected to wait but may. Minus EAGAIN becomes IO_LATE. */
long io_call(struct thread *t, const struct io_hold *hold, long number, const uint64_t a[6]);

/* The same for one that may well wait, which it then leaves to the loop: it returns IO_GOES_ON. */
long io_call_briefly(struct thread *t, long number, const uint64_t a[6]);

/* io_call, for the G's call as it was made. */
long io_call_as_made(struct thread *t, const struct io_hold *hold);

/* Waits for the second of two descriptors instead of the first, which stays held. */
long io_turn_to_second(struct thread *t, unsigned more_options);

/* For handlers. */

/* The G's call as it was made, which holds an M for as long as it waits. */
long io_leave_to_kernel(struct thread *t, const struct descriptor *d);

/* False if the kernel might not wait for these: it refuses them, or a vector has no room at all. */
static inline bool io_buffer_is_sound(uintptr_t start, size_t length) {
    return start < USER_ADDRESS_END && length <= USER_ADDRESS_END - start;
}
bool io_buffers_are_sound(uintptr_t vector, size_t count);

bool descriptor_is_nonblocking(const struct descriptor *d, int fd);

/* What poll says now. */
unsigned descriptor_readiness(int fd, unsigned events);
