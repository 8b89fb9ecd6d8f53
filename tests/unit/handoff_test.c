/* Calls that block their M: hand-offs, the bounds on them, and the limits on threads. */
#include "runtime/sched/pin.h"
#include "tests/unit/stage.h"

static _Atomic uint32_t latch;
static _Atomic unsigned inside, most_inside, completed;
static unsigned callers;
static struct admission admission;

static void note_entry(void) {
    unsigned now = ++inside;
    for (unsigned most = most_inside; most < now;)
        atomic_compare_exchange_weak(&most_inside, &most, now);
}

static enum step wait_for_turn(struct actor *self) {
    return g_park(&self->g, BARROW_WAIT_QUEUE, 0, NEVER);
}

static enum step block_on_latch(struct actor *self) {
    if (!handoff_begin(&self->g, admission)) return wait_for_turn(self);
    note_entry();
    latch_wait(&latch);
    inside--;
    handoff_end(&self->g);
    completed++;
    self->act = actor_leave;
    return STEP_DONE;
}

static enum step open_when_all_wait(struct actor *self) {
    if (inside + bounds.queued < callers) return actor_nap(self, 200 * MICROSECOND);
    latch_open(&latch);
    return actor_leave(self);
}

static void start_callers(enum step (*act)(struct actor *), unsigned count) {
    callers = count;
    for (unsigned i = 0; i < count; i++) actor_start(act, i);
}

static void verify_completed(void) { CHECK(completed == callers); }

static void cast_peers(void) {
    admission = (struct admission){.lane = bound_lane(BARROW_BOUND_PEERS, 0)};
    start_callers(block_on_latch, 40);
    actor_start(open_when_all_wait, 0);
}

static void verify_all_were_inside(void) {
    CHECK(completed == callers && most_inside == callers && !stage_limit_reports);
    CHECK(stage_counter(BARROW_COUNT_HANDOFFS) > 0);
    /* An M may be made for a P that another then takes, but only about once for each P. */
    CHECK(ms.peak <= M_HELPERS + callers + 4 * sched.maxprocs + 4);
}

TEST(waits_for_another_party_give_up_their_ps_and_are_not_bounded) {
    stage_play(
        (struct scene){.cast = cast_peers, .verify = verify_all_were_inside, .io_threads = 2});
}

static enum step block_unexpectedly(struct actor *self) {
    static int16_t sleepiness[16];
    struct admission quick = {.lane = admission.lane, .sleepiness = &sleepiness[self->index]};
    if (!handoff_begin(&self->g, quick)) return wait_for_turn(self);
    note_entry();
    latch_wait(&latch);
    handoff_end(&self->g);
    CHECK(m_self()->p || sleepiness[self->index] != 0);
    completed++;
    return actor_leave(self);
}

static void cast_surprises(void) {
    admission.lane = bound_lane(BARROW_BOUND_OTHER_FILES, LANE_OPEN_FILE);
    start_callers(block_unexpectedly, sched.maxprocs + 2);
    actor_start(open_when_all_wait, 0);
}

TEST(sysmon_retakes_the_p_of_a_call_that_lasts) {
    stage_play((struct scene){.cast = cast_surprises, .verify = verify_all_were_inside});
}

/* As in a page fault: the M is in the program, and cannot take the signal. */
static void fault(struct actor *self) {
    uint64_t poke = 1UL << (POKE_SIGNAL - 1);
    sys(SYS_rt_sigprocmask, SIG_BLOCK, &poke, NULL, sizeof poke);
    note_entry();
    latch_wait(&latch);
    sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &poke, NULL, sizeof poke);
    self->program = NULL;
    completed++;
}

static void cast_faults(void) {
    callers = sched.maxprocs + 1;
    for (unsigned i = 0; i < callers; i++) {
        struct actor *actor = actor_make(actor_leave, i);
        actor->program = fault;
        g_ready(&actor->g, false);
    }
    actor_start(open_when_all_wait, 0);
}

TEST(sysmon_takes_the_p_of_an_m_asleep_in_the_program) {
    stage_play((struct scene){.cast = cast_faults, .verify = verify_all_were_inside});
}

enum { LIMIT = 4 };

static enum step call_slow_disk(struct actor *self) {
    if (!handoff_begin(&self->g, admission)) return wait_for_turn(self);
    note_entry();
    clock_pause(50 * MICROSECOND);
    inside--;
    handoff_end(&self->g);
    if (++self->round < 3) return STEP_DONE;
    completed++;
    return actor_leave(self);
}

static void cast_storm(void) {
    admission = (struct admission){.lane = &bound_add(1, "slow")->lanes[LANE_OPEN_FILE]};
    start_callers(call_slow_disk, 400);
}

static void verify_bounded(void) {
    CHECK(completed == callers && most_inside <= 2 * LIMIT); /* twice, if it seemed to stall */
    CHECK(admission.lane->bound->completed == 3 * callers);
    CHECK(ms.peak <= M_HELPERS + 2 * LIMIT + 4 * sched.maxprocs + 4);
}

TEST(a_storm_of_calls_stays_within_its_bound) {
    stage_play((struct scene){.cast = cast_storm, .verify = verify_bounded, .io_threads = LIMIT});
}

static enum step call_in_order(struct actor *self) {
    if (self->phase++ == 0 && self->index + 1 < callers)
        actor_start(call_in_order, self->index + 1);
    if (!handoff_begin(&self->g, admission)) return wait_for_turn(self);
    CHECK(completed++ == self->index);
    inside = 1;
    latch_wait(&latch);
    handoff_end(&self->g);
    return actor_leave(self);
}

static void cast_queue(void) {
    admission = (struct admission){.lane = &bound_add(1, "slow")->lanes[LANE_PATH]};
    callers = 50;
    actor_start(call_in_order, 0);
    actor_start(open_when_all_wait, 0);
}

TEST(queued_calls_go_in_order_of_arrival) {
    stage_play((struct scene){
        .cast = cast_queue, .verify = verify_completed, .only_ps = 1, .io_threads = 1});
}

static enum step use_healthy_disk(struct actor *self) {
    if (inside + bounds.queued < callers) return actor_nap(self, 200 * MICROSECOND);
    struct lane *healthy = &bound_add(2, "healthy")->lanes[LANE_OPEN_FILE];
    CHECK(handoff_begin(&self->g, (struct admission){.lane = healthy}));
    handoff_end(&self->g);
    CHECK(handoff_begin(&self->g, (struct admission){.lane = admission.lane, .forced = true}));
    handoff_end(&self->g);
    CHECK(!handoff_begin(&self->g, admission));
    handoff_cancel(&self->g);
    latch_open(&latch);
    return actor_leave(self);
}

static void cast_hung_mount(void) {
    admission = (struct admission){.lane = &bound_add(1, "hung")->lanes[LANE_OPEN_FILE]};
    start_callers(block_on_latch, 100);
    actor_start(use_healthy_disk, 0);
}

TEST(a_hung_filesystem_stops_neither_another_nor_a_forced_call) {
    stage_play(
        (struct scene){.cast = cast_hung_mount, .verify = verify_completed, .io_threads = LIMIT});
}

static enum step serve_own_mount(struct actor *self) {
    if (inside < LIMIT) return actor_nap(self, 200 * MICROSECOND);
    if (!handoff_begin(&self->g, admission)) return wait_for_turn(self);
    latch_open(&latch);
    handoff_end(&self->g);
    return actor_leave(self);
}

static void cast_own_mount(void) {
    admission = (struct admission){.lane = &bound_add(1, "own")->lanes[LANE_OPEN_FILE]};
    start_callers(block_on_latch, LIMIT);
    actor_start(serve_own_mount, 0);
}

TEST(a_queue_that_does_not_move_admits_more) {
    stage_play((struct scene){.cast = cast_own_mount,
                              .verify = verify_completed,
                              .only_ps = 2,
                              .io_threads = LIMIT,
                              .orderly = true});
}

/* The second call waits for the G that the M adopted at the end of the first. */
static enum step call_twice(struct actor *self) {
    CHECK(handoff_begin(&self->g, admission));
    actor_start(call_slow_disk, 0);
    m_share_work(m_self());
    while (!bounds.queued) clock_pause(200 * MICROSECOND);
    handoff_end(&self->g);
    CHECK(handoff_begin(
        &self->g, (struct admission){.lane = bound_lane(BARROW_BOUND_PEERS, 0), .forced = true}));
    while (!completed) clock_pause(200 * MICROSECOND);
    handoff_end(&self->g);
    return actor_leave(self);
}

static void cast_adoption(void) {
    admission = (struct admission){.lane = &bound_add(1, "slow")->lanes[LANE_OPEN_FILE]};
    callers = 1;
    actor_start(call_twice, 0);
}

TEST(an_adopted_g_does_not_wait_behind_another_call) {
    stage_play((struct scene){.cast = cast_adoption, .verify = verify_completed, .io_threads = 1});
}

static void verify_held_back(void) {
    CHECK(completed == callers && most_inside < 12 && ms.peak <= 12 && stage_limit_reports == 1);
}

TEST(callers_wait_at_the_limit_on_threads) {
    stage_play((struct scene){.cast = cast_peers, .verify = verify_held_back, .max_threads = 12});
}

TEST(callers_wait_when_the_kernel_refuses_threads) {
    stage_play((struct scene){.cast = cast_peers, .verify = verify_held_back, .kernel_limit = 12});
}

/* It needs an M all along, also after the first refusal has grown old. */
static enum step lift_limit_late(struct actor *self) {
    if (!self->until) self->until = clock_now() + 1200 * MILLISECOND;
    if (clock_now() >= self->until) stage_kernel_limit = 0;
    if (inside < callers) return actor_nap(self, 5 * MILLISECOND);
    latch_open(&latch);
    return actor_leave(self);
}

static void cast_lasting_refusal(void) {
    admission = (struct admission){.lane = bound_lane(BARROW_BOUND_PEERS, 0)};
    start_callers(block_on_latch, 30);
    actor_start(lift_limit_late, 0);
}

TEST(a_refusal_holds_until_the_kernel_relents) {
    stage_play((struct scene){.cast = cast_lasting_refusal,
                              .verify = verify_completed,
                              .only_ps = 2,
                              .kernel_limit = 12,
                              .orderly = true});
}

static void foreign_function(struct actor *self) {
    CHECK(self->g.detached && self->g.locked_m == m_self());
    clock_pause(self->index % 4 ? 0 : MILLISECOND);
}

static enum step call_foreign(struct actor *self) {
    static int16_t sleepiness[40];
    switch (self->phase) {
    case 0:
        if (!handoff_detach(&self->g, &sleepiness[self->index])) return wait_for_turn(self);
        CHECK(pin_self(&self->g, BARROW_LOCK_FOREIGN) == PIN_HERE);
        self->program = foreign_function;
        self->phase++;
        return STEP_DONE;
    case 1: self->phase++; return STEP_YIELD;
    case 2: self->phase++; return actor_nap(self, 100 * MICROSECOND);
    default:
        CHECK(self->g.locked_m == m_self());
        completed++;
        if (self->index % 2) return actor_leave(self); /* from inside the call */
        handoff_attach(&self->g);
        pin_release(&self->g, BARROW_LOCK_FOREIGN);
        self->program = NULL;
        self->act = actor_leave;
        return STEP_DONE;
    }
}

static void cast_foreign(void) { start_callers(call_foreign, 40); }

TEST(a_foreign_call_may_yield_park_and_exit) {
    stage_play(
        (struct scene){.cast = cast_foreign, .verify = verify_completed, .io_threads = LIMIT});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_for_another_party_give_up_their_ps_and_are_not_bounded),
        cmocka_unit_test(sysmon_retakes_the_p_of_a_call_that_lasts),
        cmocka_unit_test(sysmon_takes_the_p_of_an_m_asleep_in_the_program),
        cmocka_unit_test(a_storm_of_calls_stays_within_its_bound),
        cmocka_unit_test(queued_calls_go_in_order_of_arrival),
        cmocka_unit_test(a_hung_filesystem_stops_neither_another_nor_a_forced_call),
        cmocka_unit_test(a_queue_that_does_not_move_admits_more),
        cmocka_unit_test(an_adopted_g_does_not_wait_behind_another_call),
        cmocka_unit_test(callers_wait_at_the_limit_on_threads),
        cmocka_unit_test(callers_wait_when_the_kernel_refuses_threads),
        cmocka_unit_test(a_refusal_holds_until_the_kernel_relents),
        cmocka_unit_test(a_foreign_call_may_yield_park_and_exit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
