#include "runtime/wait/bound.h"

#include "runtime/base/pool.h"
#include "runtime/base/text.h"
#include "runtime/core/wake.h"

#include <sys/resource.h>

enum {
    FIRST_LIMIT = 256,
    /* Automatic bounds stay under this together, though each may always have a few. */
    AUTOMATIC_TOTAL = 880,
    ALWAYS_ALLOWED = 4,
    MOST_PROBES = 16,
};

#define REFUSAL_MEMORY SECOND
#define LONGEST_NEGLECT (250 * MILLISECOND)

struct bounds bounds PER_PROCESS;

static struct {
    _Atomic uint32_t turns_on_own_m; /* in both bounds.blocked and gs.locked; bounds.lock */
    _Atomic bool reported;
    uint32_t open_files; /* the soft limit at the start */
} threads PER_PROCESS;

struct bound *bound_find(uint64_t device) {
    for (uint32_t i = BARROW_BOUND_FIRST_FS, count = bounds.count; i < count; i++)
        if (bounds.all[i].device == device) return &bounds.all[i];
    return bounds.count == BARROW_MAX_BOUNDS ? &bounds.all[BARROW_BOUND_OTHER_FILES] : NULL;
}

static struct bound *append(uint64_t device, const char *name, uint32_t limit) {
    struct bound *bound = &bounds.all[bounds.count];
    struct text text = TEXT_IN(bound->name);
    text_add_bytes(&text, name, strlen(name));
    bound->device = device;
    bound->limit = limit;
    for (int kind = 0; kind < LANES; kind++) bound->lanes[kind].bound = bound;
    bounds.count++;
    return bound;
}

static uint32_t first_limit(void) { return bounds.io_threads ? bounds.io_threads : FIRST_LIMIT; }

struct bound *bound_add(uint64_t device, const char *name) {
    lock(&bounds.lock);
    struct bound *bound = bound_find(device);
    if (!bound) bound = append(device, name, first_limit());
    unlock(&bounds.lock);
    return bound;
}

bool bounds_start(void) {
    struct rlimit files = {0};
    sys(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &files);
    threads.open_files = (uint32_t)MIN(files.rlim_cur, UINT32_MAX);
    bounds.all = pages_map(BARROW_MAX_BOUNDS * sizeof *bounds.all);
    if (!bounds.all) return false;
    bounds.io_threads = runtime.io_threads;
    append(0, "waits for another party", 0);
    append(0, "foreign calls", first_limit());
    append(0, "other filesystems", first_limit());
    return true;
}

void bounds_stop(void) {
    if (bounds.all) pages_unmap(bounds.all, BARROW_MAX_BOUNDS * sizeof *bounds.all);
    memset(&bounds, 0, sizeof bounds);
    memset(&threads, 0, sizeof threads);
}

unsigned bounds_max_threads(void) { return ms_limit(); }

void bounds_set_max_threads(unsigned count) {
    ms.asked = count;
    bounds_admit();
}

void bounds_set_io_threads(unsigned count) {
    lock(&bounds.lock);
    bounds.io_threads = count;
    for (uint32_t i = BARROW_BOUND_FOREIGN; i < bounds.count; i++) {
        bounds.all[i].limit = first_limit();
        bounds.all[i].extra = 0;
    }
    unlock(&bounds.lock);
    bounds_admit();
}

static bool kernel_refuses(void) { return PEEK(ms.granted); }

uint32_t bounds_held_ms(void) {
    int32_t blocked = (int32_t)(PEEK(bounds.blocked) - PEEK(threads.turns_on_own_m));
    return (uint32_t)MAX(blocked, 0) + PEEK(gs.locked) + PEEK(ms.retired) +
           PEEK(without_p.unlocked);
}

uint32_t bounds_fewest_ms(void) { return M_FEWEST + bounds_held_ms(); }

/* How many Ms may be blocked or locked, with enough left over to run Gs. */
static uint32_t budget(void) {
    uint32_t most = bounds_max_threads() + PEEK(ms.stuck);
    if (kernel_refuses()) most = MIN(most, MAX(PEEK(ms.granted), M_FEWEST));
    uint32_t workers = most - M_HELPERS;
    return workers - MIN(PEEK(sched.maxprocs), workers / 2);
}

/* Waits for another party, and locks, may last for ever. They leave some Ms to the file calls that
 * the other party may need. */
static bool threads_allow(bool may_last_for_ever) {
    uint32_t most = budget();
    if (may_last_for_ever) return bounds_held_ms() < most - MIN(most / 4, 16);
    return bounds_held_ms() < most || PEEK(bounds.blocked) == PEEK(threads.turns_on_own_m);
}

/* Forgetting a refusal would admit every waiting call at once, and they would take the last Ms. So
 * while any wait, the limit rises only by threads that have really been started. */
void bounds_probe_refusal(nanos now) {
    if (!kernel_refuses() || now - ms.refused_at < REFUSAL_MEMORY) return;
    if (!bounds.queued) {
        ms.granted = 0;
        return;
    }
    for (int left = MOST_PROBES; left && !threads_allow(true) && m_create(NULL); left--)
        ms.granted = MAX(ms.granted, ms.count);
}

static bool open_files_are_backed_up(const struct bound *bound, uint32_t limit) {
    uint32_t open = PEEK(bound->lanes[LANE_SYNC].queued) +
                    PEEK(bound->lanes[LANE_OPEN_FILE].queued) + PEEK(bound->returning);
    return open > limit || (open && open + PEEK(bound->blocked) > threads.open_files / 2);
}

static bool bound_allows(const struct lane *lane) {
    const struct bound *bound = lane->bound;
    uint32_t limit = PEEK(bound->limit), blocked = PEEK(bound->blocked);
    if (!limit) return true;
    if (blocked >= limit + bound->extra) return false;
    uint32_t in_bounds = PEEK(bounds.blocked) - PEEK(bounds.all[BARROW_BOUND_PEERS].blocked);
    if (!PEEK(bounds.io_threads) && blocked >= ALWAYS_ALLOWED && in_bounds >= AUTOMATIC_TOTAL)
        return false;
    limit += bound->extra;
    if (lane == &bound->lanes[LANE_SYNC]) return PEEK(lane->blocked) < limit - limit / 8;
    if (lane != &bound->lanes[LANE_CREATE]) return true;
    if (PEEK(lane->blocked) >= MAX(limit / 2, 1)) return false;
    return !open_files_are_backed_up(bound, limit) ||
           PEEK(clock_coarse) - lane->last_admitted > LONGEST_NEGLECT;
}

static bool is_for_peers(const struct lane *lane) { return lane->bound == bounds.all; }

static bool allows(const struct lane *lane) {
    return bound_allows(lane) && threads_allow(is_for_peers(lane));
}

/* When waits for other parties have all the spare Ms, a quick call still goes ahead on the one that
 * is kept to run Gs. If it lasts, one of those waits is evicted. */
bool bound_has_room(const struct lane *lane) {
    uint32_t blocked = PEEK(bounds.blocked);
    if (LIKELY(!blocked && !PEEK(bounds.queued))) return true;
    if (PEEK(lane->queued)) return false;
    return allows(lane) ||
           (!is_for_peers(lane) && blocked == PEEK(bounds.all[BARROW_BOUND_PEERS].blocked));
}

static void add(_Atomic uint32_t *count, int change) {
    STORE(*count, PEEK(*count) + (uint32_t)change);
}

static void count_blocked(struct lane *lane, int change) {
    add(&lane->blocked, change);
    add(&lane->bound->blocked, change);
    add(&bounds.blocked, change);
}

static void count_queued(struct lane *lane, int change) {
    add(&lane->queued, change);
    add(&lane->bound->queued, change);
    add(&bounds.queued, change);
}

void bound_count_locked(struct g *g, struct lane *lane) {
    count_blocked(lane, 1);
    g->turn_on_own_m = bounds_count_lock(g->record.locks);
    add(&threads.turns_on_own_m, g->turn_on_own_m);
    lane->last_admitted = PEEK(clock_coarse);
    g->lane = lane;
    RELEASE(g->turn, TURN_HELD);
}

static void report_limit(struct g *g) {
    if (!atomic_exchange(&threads.reported, true))
        runtime.hooks.thread_limit(g, kernel_refuses() ? "the kernel's limit on threads"
                                                       : "BARROW_MAXTHREADS");
}

/* The kernel's limit is only found by meeting it. That must happen while an M is still free, or
 * the Gs that could end these waits would have none to run on. */
static bool needs_spare_m(void) {
    return PEEK(ms.count) - PEEK(ms.leaving) < bounds_fewest_ms() && m_is_clean(m_self());
}

static bool may_go(const struct g *g, const struct lane *lane) {
    if (is_for_peers(lane) && bounds_count_lock(g->record.locks)) return true; /* it has its M */
    return (!lane->queued || g->keeps_place) && allows(lane);
}

APART bool bound_take_turn(struct g *g, struct lane *lane, bool forced) {
    lock(&bounds.lock);
    for (bool made = true; made && !forced && needs_spare_m() && may_go(g, lane);) {
        unlock(&bounds.lock);
        made = m_create(NULL);
        lock(&bounds.lock);
    }
    bool goes = forced || may_go(g, lane);
    bool out_of_threads = !goes && !threads_allow(is_for_peers(lane));
    if (goes) {
        bound_count_locked(g, lane);
    } else {
        (g->keeps_place ? list_prepend : list_append)(&lane->queue, &g->queue_link);
        count_queued(lane, 1);
        g->lane = lane;
        STORE(g->turn, TURN_QUEUED);
        COUNT_EVENT(m_self(), QUEUED);
    }
    g->keeps_place = false;
    unlock(&bounds.lock);
    if (goes) return true;
    if (out_of_threads) report_limit(g);
    atomic_thread_fence(memory_order_seq_cst);
    sysmon_wake_if_resting(); /* it relieves a queue that does not move */
    return false;
}

static struct g *admit_one(struct bound *bound) {
    struct lane *chosen = NULL;
    for (struct lane *lane = bound->lanes; lane < bound->lanes + LANES; lane++)
        if (lane->queue.first && allows(lane) &&
            (!chosen || PEEK(clock_coarse) - lane->last_admitted > LONGEST_NEGLECT))
            chosen = lane;
    if (!chosen) return NULL;
    struct g *g = CONTAINER_OF(list_pop(&chosen->queue), struct g, queue_link);
    count_queued(chosen, -1);
    bound_count_locked(g, chosen);
    return g;
}

/* When threads are what is short, the bound with the fewest goes first, and then the later one. */
static struct g *admit_next(void) {
    uint64_t refused = 0;
    while (bounds.queued) {
        struct bound *neediest = NULL;
        for (struct bound *bound = bounds.all; bound < bounds.all + bounds.count; bound++)
            if (bound->queued && !(refused >> bound_index(bound) & 1) &&
                (!neediest || bound->blocked <= neediest->blocked))
                neediest = bound;
        if (!neediest) break;
        struct g *g = admit_one(neediest);
        if (g) return g;
        refused |= 1UL << bound_index(neediest);
    }
    return NULL;
}

static struct g *admit_all(bool adopt) {
    struct g *adopted = NULL;
    for (struct g *g; (g = admit_next());) {
        if (!g_claim(g)) continue;
        if (adopt && !adopted && !g->locked_m) {
            adopted = g;
        } else if (g->locked_m) {
            g_ready(g, false);
        } else { /* it counts already, so it must not wait behind a crowd */
            global_put(g, URGENT);
            m_self()->woke = true;
        }
    }
    return adopted;
}

APART struct g *bound_leave(struct g *g, bool adopt) {
    lock(&bounds.lock);
    if (g->turn == TURN_QUEUED) {
        list_remove(&g->lane->queue, &g->queue_link);
        count_queued(g->lane, -1);
    } else if (g->turn == TURN_HELD) {
        add(&threads.turns_on_own_m, -g->turn_on_own_m);
        count_blocked(g->lane, -1);
        g->lane->bound->completed++;
    }
    STORE(g->turn, TURN_NONE);
    struct g *adopted = admit_all(adopt);
    unlock(&bounds.lock);
    return adopted;
}

void bound_await_p(struct g *g) {
    g->returning = true;
    g->lane->bound->returning++;
}

APART void bound_got_p(struct g *g) {
    struct bound *bound = g->lane->bound;
    g->returning = false;
    if (--bound->returning == 0 && PEEK(bound->lanes[LANE_CREATE].queued)) bounds_admit();
}

void bounds_admit(void) {
    lock(&bounds.lock);
    admit_all(false);
    unlock(&bounds.lock);
}

bool bounds_allow_lock(struct g *g) {
    if (needs_spare_m()) m_create(NULL);
    bool allowed = threads_allow(true);
    if (!allowed && g) report_limit(g);
    return allowed;
}

bool bounds_have_spare_ms(void) { return threads_allow(true); }
