/* Gs that wait for descriptors. A lost edge hangs the scene. */
#include "runtime/wait/netpoll.h"
#include "tests/unit/stage.h"

#include <fcntl.h>
#include <sys/eventfd.h>

enum { READERS = 50, ROUNDS = 1000 };

static struct poll_source sources[2];
static struct poll_waiter waiters[READERS];
static _Atomic unsigned taken;

static void open_counter(struct poll_source *source) {
    source->fd = (int)sys(SYS_eventfd2, 0, EFD_NONBLOCK | EFD_SEMAPHORE);
    CHECK(source->fd >= 0);
}

static void give(struct poll_source *source, uint64_t count) {
    CHECK(sys(SYS_write, source->fd, &count, sizeof count) == sizeof count);
}

/* Try, join, look for news: the protocol of netpoll.h. False if the step must park. */
static bool take(struct actor *self, struct poll_source *source, enum role role) {
    struct poll_waiter *waiter = &waiters[self->index];
    for (;;) {
        uint32_t seen = netpoll_count(source);
        uint64_t count;
        bool got = sys(SYS_read, source->fd, &count, sizeof count) > 0;
        lock(&source->lock);
        if (got && waiter->source) netpoll_leave(waiter);
        if (!got && !waiter->source) {
            *waiter = (struct poll_waiter){.g = &self->g, .events = EPOLLIN, .role = role};
            CHECK(netpoll_join(source, waiter) == 0);
        }
        unlock(&source->lock);
        taken += got;
        if (got || netpoll_count(source) == seen) return got;
    }
}

static enum step rally(struct actor *self) {
    if (!take(self, &sources[self->index], READER)) return actor_wait(self);
    give(&sources[!self->index], 1);
    return ++self->round < ROUNDS ? STEP_DONE : actor_leave(self);
}

static void cast_rally(void) {
    for (unsigned i = 0; i < 2; i++) open_counter(&sources[i]);
    for (unsigned i = 0; i < 2; i++) actor_start(rally, i);
    give(&sources[0], 1);
}

static void verify_rally(void) { CHECK(taken == 2 * ROUNDS); }

TEST(two_gs_wake_each_other_through_descriptors) {
    stage_play((struct scene){.cast = cast_rally, .verify = verify_rally});
}

static enum role crowd_role;
static void (*before_giving)(void);

static enum step take_one(struct actor *self) {
    return take(self, &sources[0], crowd_role) ? actor_leave(self) : actor_wait(self);
}

static unsigned count_waiters(void) {
    unsigned count = 0;
    lock(&sources[0].lock);
    FOR_EACH (waiter, &sources[0].waiters[crowd_role], struct poll_waiter, link) count++;
    unlock(&sources[0].lock);
    return count;
}

/* It then keeps its P, so with one P nobody sleeps in the netpoller. */
static enum step give_to_all(struct actor *self) {
    if (self->phase) return taken == READERS ? actor_leave(self) : STEP_DONE;
    if (count_waiters() < READERS) return actor_nap(self, 200 * MICROSECOND);
    if (before_giving) before_giving();
    give(&sources[0], READERS);
    self->phase++;
    return STEP_DONE;
}

static void cast_crowd(void) {
    open_counter(&sources[0]);
    for (unsigned i = 0; i < READERS; i++) actor_start(take_one, i);
    actor_start(give_to_all, 0);
}

static void verify_crowd(void) { CHECK(taken == READERS && !netpoll_has_waiters(&sources[0])); }

static void play_crowd(enum role role, void (*interference)(void)) {
    crowd_role = role;
    before_giving = interference;
    stage_play((struct scene){.cast = cast_crowd, .verify = verify_crowd});
}

TEST(one_edge_passes_from_reader_to_reader) { play_crowd(READER, NULL); }
TEST(one_edge_wakes_every_poller) { play_crowd(POLLER, NULL); }

static void renumber(void) {
    int old = sources[0].fd;
    lock(&sources[0].lock);
    netpoll_move(&sources[0], (int)sys(SYS_dup, old));
    unlock(&sources[0].lock);
    sys(SYS_close, old);
}

TEST(waiters_follow_their_file_to_another_number) { play_crowd(READER, renumber); }

static void move_own_descriptors(void) {
    for (long fd = 0, left = 5; left-- && (fd = hidden_fd_next((unsigned)fd + 1)) >= 0;)
        CHECK(hidden_fd_vacate((int)fd));
}

TEST(the_netpoller_survives_a_move_of_its_descriptors) { play_crowd(READER, move_own_descriptors); }

static void cast_stale_event(void) {
    struct poll_source *source = &sources[0];
    struct poll_waiter waiter = {.g = m_self()->current, .events = EPOLLIN, .role = READER};
    struct netpoll_batch batch = {1, SECOND, {{EPOLLIN, {.ptr = source}}}};
    netpoll_deliver(clusters.all, &batch);
    CHECK(netpoll_count(source) == 1 && source->readable_since == SECOND);

    lock(&source->lock);
    netpoll_forget(source, true);
    source->fd = (int)sys(SYS_open, "/", O_RDONLY);
    CHECK(netpoll_join(source, &waiter) == -EPERM && !waiter.source);
    unlock(&source->lock);
    uint32_t seen = netpoll_count(source);
    netpoll_deliver(clusters.all, &batch);
    CHECK(netpoll_count(source) == seen && !source->readable_since);
}

TEST(an_event_for_a_closed_file_is_dropped) {
    stage_play((struct scene){.cast = cast_stale_event, .only_ps = 1, .orderly = true});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_gs_wake_each_other_through_descriptors),
        cmocka_unit_test(one_edge_passes_from_reader_to_reader),
        cmocka_unit_test(one_edge_wakes_every_poller),
        cmocka_unit_test(waiters_follow_their_file_to_another_number),
        cmocka_unit_test(the_netpoller_survives_a_move_of_its_descriptors),
        cmocka_unit_test(an_event_for_a_closed_file_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
