/* After a burst, the process gives its threads back. This sleeps for an idle M's lifetime. */
#include "tests/unit/stage.h"

enum { BURST = 30 };

static _Atomic uint32_t latch;
static _Atomic unsigned inside;
static int staying_tid;

static enum step block_together(struct actor *self) {
    CHECK(handoff_begin(&self->g, (struct admission){.lane = bound_lane(BARROW_BOUND_PEERS, 0)}));
    if (self->index == 0) {
        m_self()->must_stay = true;
        staying_tid = m_self()->tid;
    }
    if (++inside == BURST) latch_open(&latch);
    latch_wait(&latch);
    handoff_end(&self->g);
    return actor_leave(self);
}

/* The pollers stay, and the few Ms that these naps keep in use. */
static enum step await_exits(struct actor *self) {
    if (!latch || ms.count > BURST / 3) return actor_nap(self, SECOND / 4);
    CHECK(ms.peak >= M_HELPERS + BURST && sys(SYS_tgkill, runtime.pid, staying_tid, 0) == 0);
    return actor_leave(self);
}

static void cast_burst(void) {
    for (unsigned i = 0; i < BURST; i++) actor_start(block_together, i);
    actor_start(await_exits, 0);
}

TEST(idle_ms_exit_unless_they_must_stay) {
    stage_play((struct scene){.cast = cast_burst, .only_ps = 2, .orderly = true});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idle_ms_exit_unless_they_must_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
