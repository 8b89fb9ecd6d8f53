#include "runtime/core/global_queue.h"
#include "tests/unit/unit.h"

#include <pthread.h>

/* A run queue never follows its pointers, so numbers will do. */
static struct g *numbered(uintptr_t number) { return (struct g *)number; }

TEST(a_ring_is_first_in_first_out_as_it_grows_and_its_counters_wrap) {
    static struct run_queue queue = {.head = UINT32_MAX - 300, .tail = UINT32_MAX - 300};
    run_queue_start(&queue);
    uint64_t random = unit_seed();
    uintptr_t pushed = 0, popped = 0;
    for (int i = 0; i < 40000; i++) {
        if (random_below(&random, 4) < (i / 5000 % 2 ? 1U : 3U)) {
            assert_true(run_queue_push(&queue, numbered(++pushed)));
        } else {
            struct g *expected = popped < pushed ? numbered(++popped) : NULL;
            assert_ptr_equal(run_queue_peek(&queue, 0), expected);
            assert_ptr_equal(run_queue_pop(&queue), expected);
        }
        assert_int_equal(run_queue_length(&queue), pushed - popped);
    }
    assert_true(queue.ring->mask >= 4 * RUN_QUEUE_SLOTS);
}

TEST(a_thief_takes_the_older_half_and_leaves_the_next_g) {
    for (uintptr_t length = 0; length <= RUN_QUEUE_SLOTS; length++) {
        struct run_queue victim = {0}, thief = {0};
        run_queue_start(&victim);
        run_queue_start(&thief);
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
        unsigned most = random_below(&random, 500) ? 40 : 20 * RUN_QUEUE_SLOTS;
        for (unsigned burst = random_below(&random, most); burst && next < end; burst--) {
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
    for (int i = 0; i < RACERS; i++) run_queue_start(&queues[i]);
    run_racers(race);
    for (size_t i = 1; i <= TOTAL; i++) assert_int_equal(times_taken[i], 1);
}

enum { GS = 600 };
static struct g all_gs[GS];

TEST(woken_gs_move_to_a_p_in_order_and_in_shares) {
    struct run_queue *own = &queues[0];
    run_queue_start(own);
    for (int i = 0; i < GS; i++) global_put(&all_gs[i], WOKEN);
    assert_null(global_take(URGENT));

    global_move_woken(own, 4);
    assert_int_equal(run_queue_length(own), GS / 4 + 1);
    for (int i = 0; i < GS; i++) {
        if (i % 7 == 0) global_move_woken(own, 4);
        if (!run_queue_length(own)) global_move_woken(own, 4);
        assert_ptr_equal(run_queue_pop(own), &all_gs[i]);
    }
    assert_false(global_has_any());
}

/* A G that two threads had at once would lose a count, or be linked twice. */
static void *circulate(void *argument) {
    struct run_queue *own = &queues[(uintptr_t)argument];
    uint64_t random = unit_seed() + (uintptr_t)argument;
    for (int i = 0; i < EACH / 4; i++) {
        global_move_woken(own, 100);
        struct g *g = global_take(random_below(&random, URGENCIES)) ?: run_queue_pop(own);
        for (; g; g = run_queue_pop(own)) {
            g->pins++;
            finished++;
            global_put(g, random_below(&random, URGENCIES));
        }
    }
    return NULL;
}

TEST(racing_threads_lose_no_g_from_the_global_queues) {
    for (int i = 0; i < RACERS; i++) run_queue_start(&queues[i]);
    for (int i = 0; i < GS; i++) global_put(&all_gs[i], i % URGENCIES);
    run_racers(circulate);
    unsigned count = 0, turns = 0;
    for (int urgency = 0; urgency < URGENCIES; urgency++) {
        for (struct g *g; (g = global_take(urgency)); count++) {
            assert_int_equal(g->detached++, 0);
            turns += g->pins;
        }
    }
    assert_int_equal(count, GS);
    assert_int_equal(turns, finished);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_is_first_in_first_out_as_it_grows_and_its_counters_wrap),
        cmocka_unit_test(a_thief_takes_the_older_half_and_leaves_the_next_g),
        cmocka_unit_test(racing_owners_and_thieves_take_each_g_once),
        cmocka_unit_test(woken_gs_move_to_a_p_in_order_and_in_shares),
        cmocka_unit_test(racing_threads_lose_no_g_from_the_global_queues),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
