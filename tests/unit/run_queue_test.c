#include "runtime/core/p.h"
#include "tests/unit/unit.h"

#include <pthread.h>

/* A run queue never follows its pointers, so numbers will do. */
static struct g *numbered(uintptr_t number) { return (struct g *)number; }

TEST(a_ring_is_first_in_first_out_across_the_wrap_of_its_counters) {
    static struct run_queue queue = {.head = UINT32_MAX - 300, .tail = UINT32_MAX - 300};
    uint64_t random = unit_seed();
    uintptr_t pushed = 0, popped = 0;
    for (int i = 0; i < 20000; i++) {
        if (random_below(&random, 4) < (i / 2000 % 2 ? 1U : 3U)) {
            bool has_room = pushed - popped < RUN_QUEUE_SLOTS;
            assert_int_equal(run_queue_push(&queue, numbered(pushed + 1)), has_room);
            pushed += has_room;
        } else {
            struct g *expected = popped < pushed ? numbered(++popped) : NULL;
            assert_ptr_equal(run_queue_pop(&queue), expected);
        }
        assert_int_equal(run_queue_length(&queue), pushed - popped);
    }
}

TEST(a_thief_takes_the_older_half_and_leaves_the_next_g) {
    for (uintptr_t length = 0; length <= RUN_QUEUE_SLOTS; length++) {
        struct run_queue victim = {0}, thief = {0};
        for (uintptr_t i = 1; i <= length; i++) run_queue_push(&victim, numbered(i));
        assert_null(run_queue_put_next(&victim, numbered(999)));

        assert_ptr_equal(run_queue_steal(&thief, &victim), numbered(length > 0));
        for (uintptr_t i = 2; i <= length; i++)
            assert_ptr_equal(run_queue_pop(i <= (length + 1) / 2 ? &thief : &victim), numbered(i));
        assert_false(run_queue_has_any(&thief));
        assert_true(run_queue_has_any(&victim));
        assert_ptr_equal(run_queue_take_next(&victim), numbered(999));
        assert_false(run_queue_has_any(&victim));
    }
}

enum { RACERS = 4, EACH = 200000, TOTAL = RACERS * EACH };

static struct run_queue queues[RACERS];
static _Atomic uint8_t times_taken[TOTAL + 1];
static _Atomic unsigned finished;

static void take(struct g *g) {
    if (g) times_taken[(uintptr_t)g]++;
}

static void *race(void *argument) {
    uintptr_t index = (uintptr_t)argument, next = index * EACH + 1, end = next + EACH;
    struct run_queue *own = &queues[index];
    uint64_t random = unit_seed() + index;
    while (next < end) {
        for (unsigned burst = random_below(&random, 40); burst && next < end; burst--) {
            struct g *g = numbered(next++);
            if (burst % 3 == 0) g = run_queue_put_next(own, g);
            if (g && !run_queue_push(own, g)) take(g);
        }
        for (unsigned burst = random_below(&random, 50); burst; burst--) take(run_queue_pop(own));
        struct run_queue *victim =
            &queues[(index + 1 + random_below(&random, RACERS - 1)) % RACERS];
        take(run_queue_length(own) ? run_queue_take_next(victim) : run_queue_steal(own, victim));
    }
    while (run_queue_length(own)) take(run_queue_pop(own));
    take(run_queue_take_next(own));
    return NULL;
}

static void run_racers(void *(*racer)(void *)) {
    pthread_t threads[RACERS];
    for (uintptr_t i = 0; i < RACERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, racer, (void *)i), 0);
    for (int i = 0; i < RACERS; i++) pthread_join(threads[i], NULL);
}

TEST(racing_owners_and_thieves_take_each_g_once) {
    run_racers(race);
    for (size_t i = 1; i <= TOTAL; i++) assert_int_equal(times_taken[i], 1);
}

enum { GS = 600 };
static struct g all_gs[GS];

TEST(global_queues_keep_order_and_share_out_batches) {
    assert_true(ps_start(4));
    struct p *p = sched.ps;
    for (int i = 0; i < GS; i++) global_put(&all_gs[i], OVERFLOW);
    assert_null(global_take(p, URGENT, 10));

    assert_ptr_equal(global_take(p, OVERFLOW, 1000), &all_gs[0]);
    assert_int_equal(run_queue_length(&p->queue), (GS - 1) / 4);
    for (int i = 1; i < GS; i++) {
        struct g *g = run_queue_pop(&p->queue);
        assert_ptr_equal(g ? g : global_take(p, OVERFLOW, 7), &all_gs[i]);
    }
    assert_false(ps_have_queued_work());
    ps_stop();
}

TEST(a_batch_stops_at_a_full_ring) {
    assert_true(ps_start(1));
    for (int i = 0; i < GS; i++) global_put(&all_gs[i], BUSY);
    assert_ptr_equal(global_take(sched.ps, BUSY, GS), &all_gs[0]);
    assert_int_equal(sched.queues[BUSY].length, GS - 1 - RUN_QUEUE_SLOTS);
    assert_ptr_equal(global_take(sched.ps, BUSY, GS), &all_gs[1 + RUN_QUEUE_SLOTS]);
    ps_stop();
}

/* A G that two threads had at once would lose a count, or be linked twice. */
static void *circulate(void *argument) {
    struct p *p = &sched.ps[(uintptr_t)argument];
    uint64_t random = unit_seed() + (uintptr_t)argument;
    for (int i = 0; i < EACH / 4; i++) {
        struct g *g = global_take(p, random_below(&random, URGENCIES), 5);
        for (; g; g = run_queue_pop(&p->queue)) {
            g->pins++;
            finished++;
            global_put(g, random_below(&random, URGENCIES));
        }
    }
    return NULL;
}

TEST(racing_threads_lose_no_g_from_the_global_queues) {
    assert_true(ps_start(RACERS));
    for (int i = 0; i < GS; i++) global_put(&all_gs[i], i % URGENCIES);
    run_racers(circulate);
    unsigned count = 0, turns = 0;
    for (int urgency = 0; urgency < URGENCIES; urgency++) {
        for (struct g *g; (g = global_take(sched.ps, urgency, 0)); count++) {
            assert_int_equal(g->detached++, 0);
            turns += g->pins;
        }
    }
    assert_int_equal(count, GS);
    assert_int_equal(turns, finished);
    ps_stop();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_is_first_in_first_out_across_the_wrap_of_its_counters),
        cmocka_unit_test(a_thief_takes_the_older_half_and_leaves_the_next_g),
        cmocka_unit_test(racing_owners_and_thieves_take_each_g_once),
        cmocka_unit_test(global_queues_keep_order_and_share_out_batches),
        cmocka_unit_test(a_batch_stops_at_a_full_ring),
        cmocka_unit_test(racing_threads_lose_no_g_from_the_global_queues),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
