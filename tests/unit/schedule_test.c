/* Parking, timers, stealing and fairness. Where a G starves or a wake-up is lost, the scene hangs.
 */
#include "tests/unit/stage.h"

static _Atomic unsigned finished;
static _Atomic bool over;

enum { RING = 16, HOPS = 10000 };

static struct {
    struct actor *actors[RING];
    _Atomic unsigned tokens[RING], hops;
    unsigned size, token_count;
} ring;

/* Neighbours that have left are woken too, through stale pointers. */
static enum step pass_token(struct actor *self) {
    if (ring.hops >= HOPS * ring.token_count) {
        for (unsigned i = 0; i < ring.size; i++) g_wake(&ring.actors[i]->g);
        return actor_leave(self);
    }
    if (!ring.tokens[self->index]) return actor_wait(self);
    unsigned next = (self->index + 1) % ring.size;
    ring.tokens[self->index]--;
    ring.hops++;
    ring.tokens[next]++;
    g_wake(&ring.actors[next]->g);
    return STEP_DONE;
}

static void cast_ring(void) {
    for (unsigned i = 0; i < ring.size; i++) ring.actors[i] = actor_make(pass_token, i);
    for (unsigned i = 0; i < ring.token_count; i++) ring.tokens[i] = 1;
    for (unsigned i = 0; i < ring.size; i++) g_ready(&ring.actors[i]->g, false);
}

static void verify_ring(void) {
    unsigned tokens = 0;
    for (unsigned i = 0; i < ring.size; i++) tokens += ring.tokens[i];
    CHECK(tokens == ring.token_count);
}

TEST(two_gs_wake_each_other) {
    ring.size = 2;
    ring.token_count = 1;
    stage_play((struct scene){.cast = cast_ring, .verify = verify_ring});
}

TEST(many_tokens_go_round_a_ring) {
    ring.size = RING;
    ring.token_count = 5;
    stage_play((struct scene){.cast = cast_ring, .verify = verify_ring});
}

enum { CROWD = 10 * RUN_QUEUE_SLOTS };
static _Atomic uint8_t runs[CROWD];

static enum step run_once(struct actor *self) {
    runs[self->index]++;
    finished++;
    return actor_leave(self);
}

static void cast_crowd(void) {
    for (unsigned i = 0; i < CROWD; i++) g_ready(&actor_make(run_once, i)->g, i % 2);
}

static void verify_crowd(void) {
    for (unsigned i = 0; i < CROWD; i++) CHECK(runs[i] == 1);
    CHECK(gs_started() == CROWD + 1);
}

TEST(each_of_more_gs_than_a_queue_holds_runs_once) {
    stage_play((struct scene){.cast = cast_crowd, .verify = verify_crowd});
}

static _Atomic unsigned picks;
static struct actor *_Atomic last_to_run;

/* On a crowded machine sysmon may take the P from a step, and two steps then overlap. */
static bool lost_p(void) { return stage_counter(BARROW_COUNT_HANDOFFS) > 0; }

/* Each wakes the one before it, so the queue stays long. */
static enum step wait_in_line(struct actor *self) {
    CHECK(++picks - self->phase <= CROWD + 1 || lost_p());
    self->phase = picks;
    bool stays = picks < 4 * CROWD;
    struct actor *before = atomic_exchange(&last_to_run, stays ? self : NULL);
    if (before) g_wake_behind(&before->g);
    return stays ? actor_wait(self) : actor_leave(self);
}

static void cast_line(void) {
    for (unsigned i = 0; i < CROWD; i++) actor_start(wait_in_line, i);
}

static enum step note_order(struct actor *self) {
    /* The last to be handed over runs first; every other keeps its place. */
    CHECK(self->index == CROWD - 1 || self->index == picks++ || lost_p());
    return actor_leave(self);
}

static void cast_handed_over(void) {
    for (unsigned i = 0; i < CROWD; i++) g_ready(&actor_make(note_order, i)->g, true);
}

TEST(a_g_waits_only_for_those_that_were_runnable_before_it) {
    stage_play((struct scene){.cast = cast_handed_over, .only_ps = 1, .orderly = true});
    stage_play((struct scene){.cast = cast_line, .only_ps = 1, .orderly = true});
}

static _Atomic uint32_t latch;

/* As in a page fault: the M sleeps in the program, and tells nobody. */
static void sleep_unannounced(struct actor *self) {
    if (self->round++) return;
    finished++;
    latch_wait(&latch);
}

static enum step open_latch_at_last(struct actor *self) {
    if (finished < RING) return actor_nap(self, MILLISECOND);
    latch_open(&latch);
    return actor_leave(self);
}

static void cast_unannounced_sleepers(void) {
    for (unsigned i = 0; i < RING; i++) {
        struct actor *actor = actor_make(actor_leave, i);
        actor->program = sleep_unannounced;
        g_ready(&actor->g, false);
    }
    actor_start(open_latch_at_last, 0);
}

TEST(an_m_that_sleeps_unannounced_loses_its_p) {
    stage_play((struct scene){.cast = cast_unannounced_sleepers});
}

/* A step cannot be preempted, so only a thief can run these. */
static void cast_and_hold_p(void) {
    for (unsigned i = 0; i < 100; i++) g_ready(&actor_make(run_once, i)->g, true);
    m_share_work(m_self());
    while (finished < 100) sys(SYS_sched_yield);
    CHECK(stage_counter(BARROW_COUNT_STEALS) > 0);
}

TEST(an_idle_p_steals_a_whole_queue_and_its_next_g) {
    stage_play((struct scene){.cast = cast_and_hold_p, .only_ps = 2, .orderly = true});
}

/* Nothing else wakes it, so each call of the step is its timer's. */
static enum step sleep_often(struct actor *self) {
    CHECK(clock_now() >= self->until);
    if (self->round++ == 5) return actor_leave(self);
    self->until = clock_now() + random_below(&m_self()->random, 2000) * MICROSECOND;
    return g_park(&self->g, BARROW_WAIT_SLEEP, 0, self->until);
}

static void cast_sleepers(void) {
    for (unsigned i = 0; i < 600; i++) actor_start(sleep_often, i);
}

static bool has_timers(void) {
    FOR_EACH_CLUSTER (cluster)
        if (cluster_earliest_timer(cluster) != NEVER) return true;
    return false;
}

static void verify_no_timers(void) { CHECK(!has_timers()); }

TEST(timers_all_fire_and_none_early) {
    stage_play((struct scene){.cast = cast_sleepers, .verify = verify_no_timers});
}

static enum step sleep_until_over(struct actor *self) {
    return over ? actor_leave(self) : actor_nap(self, 3600 * SECOND);
}

static enum step wake_sleeper(struct actor *self) {
    if (!has_timers() || self->round++ < 3) return actor_nap(self, MILLISECOND);
    over = true;
    g_wake(&ring.actors[0]->g);
    return actor_leave(self);
}

static enum step wait_for_timer(struct actor *self) {
    if (!has_timers()) return STEP_YIELD;
    self->act = wake_sleeper;
    return STEP_DONE;
}

static void cast_interrupted_sleep(void) {
    ring.actors[0] = actor_start(sleep_until_over, 0);
    actor_start(wait_for_timer, 1);
}

TEST(a_wake_up_cancels_a_distant_timer) {
    stage_play((struct scene){.cast = cast_interrupted_sleep, .verify = verify_no_timers});
}

/* Long enough for sysmon to rest, so that the alarm alone keeps the time. */
static enum step sleep_long(struct actor *self) {
    return self->round++ ? actor_leave(self)
                         : actor_nap(self, (60 + 30 * self->index) * MILLISECOND);
}

static void cast_long_sleepers(void) {
    for (unsigned i = 0; i < 2; i++) actor_start(sleep_long, i);
}

TEST(timers_fire_in_an_idle_process) {
    stage_play((struct scene){.cast = cast_long_sleepers, .orderly = true});
}

static enum step (*hog_act)(struct actor *);
static unsigned hog_count;

static enum step compute(struct actor *self) {
    if (self->round++ == 0) finished++;
    return over ? actor_leave(self) : STEP_DONE;
}

/* It is nearly always behind a shut door, yet no call lasts until sysmon looks again. */
static enum step make_quick_calls(struct actor *self) {
    int16_t *sleepiness = &bound_lane(BARROW_BOUND_OTHER_FILES, LANE_OPEN_FILE)->sleepiness;
    *sleepiness = 0;
    CHECK(handoff_begin(&self->g, (struct admission){.lane = bound_lane(BARROW_BOUND_PEERS, 0),
                                                     .sleepiness = sleepiness,
                                                     .forced = true}));
    for (nanos end = clock_now() + 100 * MICROSECOND; clock_now() < end;) cpu_relax();
    handoff_end(&self->g);
    return compute(self);
}

static enum step outlast_hogs(struct actor *self) {
    if (finished < hog_count || self->round++ < 3) return actor_nap(self, 200 * MICROSECOND);
    over = true;
    return actor_leave(self);
}

static void cast_hogs(void) {
    hog_count = sched.maxprocs + 2;
    actor_start(outlast_hogs, 0);
    for (unsigned i = 0; i < hog_count; i++) actor_start(hog_act, i);
}

static void verify_preempted(void) {
    CHECK(runtime.seed || stage_counter(BARROW_COUNT_PREEMPTIONS));
}

TEST(gs_that_never_wait_are_preempted) {
    hog_act = compute;
    stage_play((struct scene){.cast = cast_hogs, .verify = verify_preempted});
}

TEST(gs_that_make_only_quick_calls_are_preempted) {
    hog_act = make_quick_calls;
    stage_play((struct scene){.cast = cast_hogs, .only_ps = 1});
}

TEST(gs_take_turns_when_there_are_fewer_ms_than_ps) {
    hog_act = compute;
    stage_play((struct scene){.cast = cast_hogs, .only_ps = 8, .max_threads = 4});
    stage_play((struct scene){.cast = cast_hogs, .only_ps = 8, .kernel_limit = M_FEWEST});
}

static enum step yield_once(struct actor *self) {
    if (self->phase++ == 0) {
        actor_start(run_once, 0);
        return STEP_YIELD;
    }
    CHECK(finished == 1);
    return actor_leave(self);
}

static void cast_yielder(void) { actor_start(yield_once, 0); }

TEST(a_yield_lets_the_other_g_run) {
    stage_play((struct scene){.cast = cast_yielder, .only_ps = 1, .orderly = true});
}

static enum step stay_urgent(struct actor *self) { return over ? actor_leave(self) : STEP_MOVE; }

static enum step yield_often(struct actor *self) {
    if (self->round++ < 5) return STEP_YIELD;
    over = true;
    return actor_leave(self);
}

static void cast_urgent_stream(void) {
    for (unsigned i = 0; i < 20; i++) actor_start(stay_urgent, i);
    actor_start(yield_often, 0);
}

TEST(busy_gs_advance_behind_a_stream_of_urgent_ones) {
    stage_play((struct scene){.cast = cast_urgent_stream});
}

static enum step resize_often(struct actor *self) {
    ps_resize(self->round < 40 ? 1 + random_below(&m_self()->random, 6) : 3);
    if (self->round++ < 40) return actor_nap(self, 100 * MICROSECOND);
    return actor_leave(self);
}

static void cast_resizer(void) {
    actor_start(resize_often, 0);
    cast_ring();
}

static void verify_resized(void) {
    verify_ring();
    CHECK(sched.maxprocs == 3 && ps_count_idle() <= 3);
}

TEST(ps_come_and_go_under_load) {
    ring.size = RING;
    ring.token_count = 5;
    stage_play((struct scene){.cast = cast_resizer, .verify = verify_resized});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_gs_wake_each_other),
        cmocka_unit_test(many_tokens_go_round_a_ring),
        cmocka_unit_test(each_of_more_gs_than_a_queue_holds_runs_once),
        cmocka_unit_test(a_g_waits_only_for_those_that_were_runnable_before_it),
        cmocka_unit_test(an_m_that_sleeps_unannounced_loses_its_p),
        cmocka_unit_test(an_idle_p_steals_a_whole_queue_and_its_next_g),
        cmocka_unit_test(timers_all_fire_and_none_early),
        cmocka_unit_test(a_wake_up_cancels_a_distant_timer),
        cmocka_unit_test(timers_fire_in_an_idle_process),
        cmocka_unit_test(gs_that_never_wait_are_preempted),
        cmocka_unit_test(gs_that_make_only_quick_calls_are_preempted),
        cmocka_unit_test(gs_take_turns_when_there_are_fewer_ms_than_ps),
        cmocka_unit_test(a_yield_lets_the_other_g_run),
        cmocka_unit_test(busy_gs_advance_behind_a_stream_of_urgent_ones),
        cmocka_unit_test(ps_come_and_go_under_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
