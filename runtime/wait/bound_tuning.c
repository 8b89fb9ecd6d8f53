/* sysmon's adjustments to the bounds that have calls waiting. */
#include "runtime/core/poke.h"
#include "runtime/wait/bound.h"

enum { LOWEST_LIMIT = 64, HIGHEST_LIMIT = 400, FEWEST_TO_JUDGE = 64 };

#define TRIAL (500 * MILLISECOND)
#define STALL SECOND
#define TURN_OF_A_WAIT (15 * MILLISECOND)

/* The calls that hold the turns may be waiting for one in the queue, as when a program serves its
 * own FUSE mount. */
static void relieve_stall(struct bound *bound, nanos now) {
    struct tuning *tuning = &bound->tuning;
    if (bound->completed != tuning->completed_seen) {
        tuning->completed_seen = bound->completed;
        tuning->last_progress = now;
        bound->extra -= bound->extra > 0;
    } else if (now - tuning->last_progress >= STALL) {
        bound->extra = MIN(bound->extra + (bound->limit + 7) / 8, bound->limit);
        tuning->last_progress = now - STALL * 3 / 4;
    }
}

/* Climbs towards the best throughput: goes on while a change helps, and turns when it does not. */
static void follow_throughput(struct bound *bound, nanos now) {
    struct tuning *tuning = &bound->tuning;
    uint64_t completed = bound->completed - tuning->completed_before;
    if (now - tuning->began < TRIAL || completed < FEWEST_TO_JUDGE) return;
    uint64_t rate = completed * SECOND / (uint64_t)(now - tuning->began);
    if (rate < tuning->last_rate) tuning->shrinking = !tuning->shrinking;
    uint32_t limit = tuning->shrinking ? bound->limit * 7 / 8 : bound->limit * 8 / 7;
    bound->limit = MIN(MAX(limit, LOWEST_LIMIT), HIGHEST_LIMIT);
    tuning->last_rate = rate;
    tuning->began = now;
    tuning->completed_before = bound->completed;
}

/* A wait for another party may end only through a call that is queued for want of a thread. So they
 * take turns. Each G that is evicted joins the end of the queue, and its M takes the first. */
static void rotate_waits_for_peers(nanos now) {
    uint32_t wanted = PEEK(bounds.queued) + (ms_lacking() > 0);
    if (!wanted || bounds_have_spare_ms()) return;
    lock(&ms.lock);
    FOR_EACH (m, &ms.all, struct m, link) {
        struct g *g = m->current;
        if (wanted && g && !PEEK(m->owner) && now - (nanos)g->record.wait_since >= TURN_OF_A_WAIT)
            wanted -= poke_evict(m);
    }
    unlock(&ms.lock);
}

void bounds_tune(nanos now) {
    bounds_probe_refusal(now);
    rotate_waits_for_peers(now);
    lock(&bounds.lock);
    for (struct bound *bound = bounds.all; bound < bounds.all + bounds.count; bound++) {
        if (!bound->limit) continue;
        if (!bound->queued || !bound->tuning.began) {
            bound->tuning = (struct tuning){.began = bound->queued ? now : 0,
                                            .last_progress = now,
                                            .completed_before = bound->completed,
                                            .completed_seen = bound->completed};
            bound->extra = 0;
            continue;
        }
        relieve_stall(bound, now);
        if (!bounds.io_threads) follow_throughput(bound, now);
    }
    unlock(&bounds.lock);
    if (bounds.queued) bounds_admit();
}
