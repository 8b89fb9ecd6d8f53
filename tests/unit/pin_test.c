/* Gs that are locked to their Ms, and what becomes of those Ms. */
#include "runtime/core/poke.h"
#include "runtime/sched/pin.h"
#include "tests/unit/stage.h"

#include <sys/prctl.h>

enum { ACTORS = 12, ROUNDS = 30 };

static _Atomic int m_tids[ACTORS];
static _Atomic unsigned arrived;
static enum barrow_lock reason;

static bool thread_exists(int tid) { return sys(SYS_tgkill, runtime.pid, tid, 0) == 0; }

static void check_own_m(struct actor *self) { CHECK(m_self()->tid == m_tids[self->index]); }

/* Leaves and comes back in every way there is. */
static enum step fidget(struct actor *self) {
    if (self->round++ == ROUNDS) return actor_leave(self);
    switch (self->round % 4) {
    case 0: return STEP_YIELD;
    case 1: return actor_nap(self, 50 * MICROSECOND);
    case 2:
        CHECK(
            handoff_begin(&self->g, (struct admission){.lane = bound_lane(0, 0), .forced = true}));
        handoff_end(&self->g);
        return STEP_DONE;
    default: return STEP_DONE;
    }
}

static enum step lock_self(struct actor *self) {
    CHECK(pin_self(&self->g, reason) == PIN_HERE);
    m_tids[self->index] = m_self()->tid;
    self->program = check_own_m;
    self->act = fidget;
    return STEP_DONE;
}

static void cast_locked_and_free(void) {
    for (unsigned i = 0; i < ACTORS; i++) {
        actor_start(lock_self, i);
        actor_start(fidget, i);
    }
}

static void verify_ms_remain(void) {
    for (unsigned i = 0; i < ACTORS; i++) CHECK(thread_exists(m_tids[i]));
}

static void verify_ms_exit(void) {
    for (unsigned i = 0; i < ACTORS; i++)
        while (thread_exists(m_tids[i])) clock_pause(200 * MICROSECOND);
}

TEST(a_locked_g_keeps_its_m_but_not_its_p) {
    reason = BARROW_LOCK_ASKED;
    stage_play((struct scene){.cast = cast_locked_and_free, .verify = verify_ms_remain});
}

TEST(a_tainted_m_exits_with_its_g) {
    reason = BARROW_LOCK_STATE;
    stage_play((struct scene){.cast = cast_locked_and_free, .verify = verify_ms_exit});
}

static enum step change_state_of_m(struct actor *self) {
    if (self->index && self->round++ == 0) {
        m_self()->must_stay = true;
        m_tids[2] = m_self()->tid;
        CHECK(pin_self(&self->g, BARROW_LOCK_STATE) == PIN_MOVE);
        return STEP_MOVE;
    }
    if (pin_self(&self->g, BARROW_LOCK_STATE) == PIN_MOVE) return STEP_MOVE;
    m_self()->must_stay = true;
    m_tids[self->index] = m_self()->tid;
    return actor_leave(self);
}

static void cast_state_changers(void) {
    for (unsigned i = 0; i < 2; i++) actor_start(change_state_of_m, i);
}

static void verify_only_the_tied_m_stays(void) {
    while (thread_exists(m_tids[0]) || thread_exists(m_tids[1])) clock_pause(200 * MICROSECOND);
    CHECK(thread_exists(m_tids[2]) && !ms.retired);
}

TEST(a_g_is_not_locked_to_an_m_that_must_outlast_it) {
    stage_play((struct scene){.cast = cast_state_changers, .verify = verify_only_the_tied_m_stays});
}

static enum step nest(struct actor *self) {
    struct g *g = &self->g;
    CHECK(pin_self(g, BARROW_LOCK_ASKED) == PIN_HERE && pin_self(g, BARROW_LOCK_ASKED) == PIN_HERE);
    CHECK(pin_self(g, BARROW_LOCK_RESOURCE) == PIN_HERE && m_self()->has_private_state);
    pin_release(g, BARROW_LOCK_RESOURCE);
    pin_release(g, BARROW_LOCK_ASKED);
    CHECK(g->locked_m == m_self() && !m_self()->has_private_state);
    pin_release(g, BARROW_LOCK_ASKED);
    pin_release(g, BARROW_LOCK_ASKED);
    CHECK(!g->locked_m && m_is_clean(m_self()) && !gs.locked);
    self->act = fidget;
    return STEP_DONE;
}

static void cast_nester(void) { actor_start(nest, 0); }

TEST(locks_nest_and_are_released) { stage_play((struct scene){.cast = cast_nester}); }

static enum step (*usual_act)(struct actor *);

static enum step go_home(struct actor *self) {
    if (m_self() == ms.first && !self->g.locked_m) return STEP_YIELD;
    if (pin_self(&self->g, BARROW_LOCK_ASKED) == PIN_MOVE) {
        arrived++;
        return STEP_MOVE;
    }
    CHECK(m_self() == ms.first && arrived == 1);
    pin_release(&self->g, BARROW_LOCK_ASKED);
    self->act = usual_act;
    return STEP_DONE;
}

static void cast_first_g(void) {
    struct actor *first = (struct actor *)gs.first;
    usual_act = first->act;
    first->act = go_home;
    actor_start(fidget, 0);
}

static void verify_went_home(void) { CHECK(arrived == 1); }

TEST(the_first_g_locks_to_the_first_m_from_anywhere) {
    stage_play((struct scene){.cast = cast_first_g, .verify = verify_went_home});
}

static enum step await_lock(struct actor *self) {
    if (!m_tids[self->index]) return self->index % 2 ? STEP_YIELD : actor_nap(self, MILLISECOND);
    self->program = check_own_m;
    self->act = self->index % 3 ? fidget : actor_leave;
    return self->index % 4 ? STEP_DONE : actor_leave(self); /* perhaps before it has moved */
}

static enum step lock_others(struct actor *self) {
    if (reason) CHECK(pin_self(&self->g, reason) == PIN_HERE);
    CHECK(pin_other(G_TID_END, BARROW_LOCK_SCHEDULING) == -ESRCH);
    for (unsigned i = 0; i < ACTORS; i++) {
        int tid = actor_start(await_lock, i)->g.record.tid;
        m_share_work(m_self());
        long m_tid = pin_other(tid, BARROW_LOCK_SCHEDULING);
        CHECK(m_tid > 0 && pin_other(tid, BARROW_LOCK_STATE) == m_tid);
        m_tids[i] = (int)m_tid;
    }
    return actor_leave(self);
}

static void cast_locker(void) { actor_start(lock_others, 0); }

TEST(a_g_that_another_locks_moves_to_its_m) {
    reason = 0;
    stage_play((struct scene){.cast = cast_locker, .verify = verify_ms_exit});
}

TEST(a_tainted_m_gets_clean_ms_from_sysmon) {
    reason = BARROW_LOCK_STATE;
    stage_play((struct scene){.cast = cast_locker, .verify = verify_ms_exit});
}

/* Timer slack is state of one kernel thread that a new one inherits. */
enum { ODD_SLACK = 12345 };

static void check_slack(struct actor *self) {
    CHECK((sys(SYS_prctl, PR_GET_TIMERSLACK) == ODD_SLACK) == (self->g.locked_m != NULL));
    char name[16] = "";
    sys(SYS_prctl, PR_GET_NAME, name);
    CHECK(memcmp(name, "barrow-sysmon", sizeof "barrow-sysmon") != 0);
}

static enum step bequeath(struct actor *self) {
    CHECK(pin_self(&self->g, BARROW_LOCK_STATE) == PIN_HERE);
    sys(SYS_prctl, PR_SET_TIMERSLACK, ODD_SLACK);
    for (unsigned i = 0; i < 2 * ACTORS; i++) {
        struct actor *child = actor_make(fidget, i);
        if (i < ACTORS) {
            CHECK(pin_inherit(&child->g, &self->g));
            m_tids[i] = child->g.locked_m->tid;
        }
        child->program = check_slack;
        g_ready(&child->g, false);
    }
    return actor_leave(self);
}

static void cast_heirs(void) { actor_start(bequeath, 0); }

TEST(kernel_state_reaches_heirs_and_nobody_else) {
    stage_play((struct scene){.cast = cast_heirs, .verify = verify_ms_exit});
}

static _Atomic uint32_t latch;

static enum step lock_and_block(struct actor *self) {
    if (pin_self(&self->g, BARROW_LOCK_ASKED) == PIN_LATER) {
        if (arrived == gs.locked) latch_open(&latch);
        return actor_nap(self, 200 * MICROSECOND);
    }
    CHECK(handoff_begin(&self->g, (struct admission){.lane = bound_lane(BARROW_BOUND_PEERS, 0)}));
    arrived++;
    latch_wait(&latch);
    handoff_end(&self->g);
    return actor_leave(self);
}

static void cast_too_many_locks(void) {
    for (unsigned i = 0; i < 2 * ACTORS; i++) actor_start(lock_and_block, i);
}

static void verify_all_arrived(void) { CHECK(arrived == 2 * ACTORS && stage_limit_reports == 1); }

TEST(at_the_limit_locks_wait_and_locked_gs_still_make_calls) {
    stage_play((struct scene){
        .cast = cast_too_many_locks, .verify = verify_all_arrived, .max_threads = 12});
}

static void check_errand_done(struct actor *self) {
    (void)self;
    CHECK(sys(SYS_prctl, PR_GET_TIMERSLACK) == ODD_SLACK);
}

static enum step send_errand(struct actor *self) {
    if (self->round++ < 10) return actor_nap(self, 100 * MICROSECOND);
    CHECK(remote_call_all(SYS_prctl, (uint64_t[6]){PR_SET_TIMERSLACK, ODD_SLACK}) == 0);
    remote_call_await_all();
    CHECK(remote_call(ms.sysmon, SYS_prctl, (uint64_t[6]){PR_GET_TIMERSLACK}) == ODD_SLACK);
    CHECK(remote_call(ms.first, SYS_gettid, (uint64_t[6]){0}) == runtime.pid);
    for (unsigned i = 0; i < ACTORS; i++) {
        struct actor *checker = actor_make(lock_self, i);
        checker->program = check_errand_done;
        g_ready(&checker->g, false);
    }
    return actor_leave(self);
}

static void cast_errand(void) {
    for (unsigned i = 0; i < ACTORS; i++) actor_start(fidget, i);
    actor_start(send_errand, 0);
}

TEST(an_errand_reaches_every_m) {
    reason = BARROW_LOCK_ASKED;
    stage_play((struct scene){.cast = cast_errand});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_locked_g_keeps_its_m_but_not_its_p),
        cmocka_unit_test(a_tainted_m_exits_with_its_g),
        cmocka_unit_test(a_g_is_not_locked_to_an_m_that_must_outlast_it),
        cmocka_unit_test(locks_nest_and_are_released),
        cmocka_unit_test(the_first_g_locks_to_the_first_m_from_anywhere),
        cmocka_unit_test(a_g_that_another_locks_moves_to_its_m),
        cmocka_unit_test(a_tainted_m_gets_clean_ms_from_sysmon),
        cmocka_unit_test(kernel_state_reaches_heirs_and_nobody_else),
        cmocka_unit_test(at_the_limit_locks_wait_and_locked_gs_still_make_calls),
        cmocka_unit_test(an_errand_reaches_every_m),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
