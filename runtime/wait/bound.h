/* Bounds on how many Ms may be blocked: for each filesystem, for foreign calls, and in all.
 *
 * A call counts from when its M loses its P, so quick calls never count, and they read the counts
 * without the lock. That lets in at most one call too many for each P. */
#pragma once
#include "runtime/core/park.h"

/* In order of precedence: work in progress goes before new work. */
enum lane_kind {
    LANE_OPEN_FILE, /* a call on an open descriptor */
    LANE_SYNC,      /* apart, so that reads do not wait behind it */
    LANE_PATH,
    LANE_CREATE, /* an open for writing, which waits while syncs are backed up */
    LANES,
};

struct lane {
    struct bound *bound;
    struct list queue;
    _Atomic uint32_t blocked, queued;
    int16_t sleepiness; /* see handoff.c */
    nanos last_admitted;
};

struct bound {
    uint64_t device;
    _Atomic uint32_t limit;
    uint32_t extra; /* admitted beyond the limit, since nothing moves */
    _Atomic uint32_t blocked, queued;
    _Atomic uint32_t returning; /* Gs whose calls have ended, and that wait for a P */
    uint64_t completed;
    struct lane lanes[LANES];
    struct tuning {
        nanos began, last_progress;
        uint64_t completed_before, completed_seen, last_rate;
        bool shrinking;
    } tuning;
    char name[sizeof((struct barrow_bound *)0)->name];
};

extern struct bounds {
    struct lock lock; /* guards every bound and lane, and each G's turn */
    _Atomic uint32_t count, blocked, queued;
    _Atomic uint32_t io_threads; /* 0: automatic */
    struct bound *all;
} bounds;

bool bounds_start(void);
void bounds_stop(void);

/* The bound of a filesystem, or NULL if it has none yet. */
struct bound *bound_find(uint64_t device);
struct bound *bound_add(uint64_t device, const char *name);

static inline struct lane *bound_lane(unsigned index, enum lane_kind kind) {
    return &bounds.all[index].lanes[kind];
}

static inline uint8_t bound_index(const struct bound *bound) {
    return (uint8_t)(bound - bounds.all);
}

/* Whether a call may start without counting. */
bool bound_has_room(const struct lane *lane);

/* Gives the G a turn, which counts; or else queues it, to be woken when it has one. A `forced` turn
 * is never refused. */
bool bound_take_turn(struct g *g, struct lane *lane, bool forced);

/* The caller holds bounds.lock. */
void bound_count_locked(struct g *g, struct lane *lane);

/* Ends the G's turn, or takes it out of the queue. If `adopt`, it may return the next G in the
 * queue, which then has its turn and is the caller's to run. */
struct g *bound_leave(struct g *g, bool adopt);

/* Bracket the G's wait for a P after its turn. It may hold an open file meanwhile. */
void bound_await_p(struct g *g);
void bound_got_p(struct g *g);

/* Wakes whoever may go now. */
void bounds_admit(void);

/* Whether a G with these locks is counted in gs.locked. A foreign call has its bound instead. */
static inline bool bounds_count_lock(unsigned locks) {
    return locks & ~(unsigned)BARROW_LOCK_FOREIGN;
}

/* How many Ms are not there to run Gs, because they are blocked, locked or retired. */
uint32_t bounds_held_ms(void);

/* How many there must be, so that one is left when one more is held. */
uint32_t bounds_fewest_ms(void);

bool bounds_have_spare_ms(void);

/* Whether one more G may keep an M to itself. */
bool bounds_allow_lock(struct g *g);

unsigned bounds_max_threads(void);
void bounds_set_max_threads(unsigned count);
void bounds_set_io_threads(unsigned count);

/* From sysmon: finds out whether the kernel still refuses threads, and adjusts the limits. */
void bounds_probe_refusal(nanos now);
void bounds_tune(nanos now);
