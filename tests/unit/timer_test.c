#include "runtime/base/timer.h"
#include "tests/unit/unit.h"

#include <pthread.h>

enum { TIMERS = 200 };

static nanos least(const nanos *deadlines) {
    nanos earliest = NEVER;
    for (int i = 0; i < TIMERS; i++) earliest = MIN(earliest, deadlines[i]);
    return earliest;
}

TEST(a_heap_agrees_with_a_plain_array) {
    static struct timer timers[TIMERS];
    struct timer_heap heap = {0};
    nanos expected[TIMERS], now = 1;
    uint64_t random = unit_seed();
    for (int i = 0; i < TIMERS; i++) expected[i] = NEVER;
    for (int step = 0; step < 100000; step++) {
        unsigned i = random_below(&random, TIMERS), choice = random_below(&random, 8);
        if (choice < 6) {
            timer_disarm(&timers[i]);
            expected[i] = choice ? now + random_below(&random, 100) : NEVER;
            if (choice) timer_arm(&heap, &timers[i], expected[i]);
        } else {
            now += choice - 6;
            struct timer *due = timers_take_due(&heap, now);
            assert_int_equal(due != NULL, least(expected) <= now);
            if (!due) continue;
            assert_null(due->heap);
            assert_int_equal(expected[due - timers], least(expected));
            expected[due - timers] = NEVER;
        }
        assert_int_equal(timers_earliest(&heap), least(expected));
    }
}

TEST(a_deadline_of_zero_or_less_is_due_rather_than_absent) {
    struct timer_heap heap = {0};
    static struct timer timer;
    for (nanos when = -1; when <= 0; when++) {
        timer_arm(&heap, &timer, when);
        assert_ptr_equal(timers_take_due(&heap, 1), &timer);
    }
}

TEST(times_saturate) {
    assert_int_equal(nanos_add(NEVER - 1, 2), NEVER);
    assert_int_equal(nanos_of((struct timespec){INT64_MAX, 999999999}), NEVER);
    assert_int_equal(nanos_of((struct timespec){NEVER / SECOND, 999999999}), NEVER);
    assert_int_equal(nanos_of(timespec_of(3 * SECOND + 7)), 3 * SECOND + 7);
    assert_int_equal(nanos_of(timespec_of(-5)), 0);
}

static struct timer_heap heaps[2];
static _Atomic bool over;

static void *fire(void *unused) {
    while (!over)
        for (int i = 0; i < 2; i++) timers_take_due(&heaps[i], 50);
    return unused;
}

TEST(an_owner_moves_its_timers_while_another_thread_fires_them) {
    static struct timer timers[TIMERS];
    uint64_t random = unit_seed();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, fire, NULL), 0);
    for (int step = 0; step < 200000; step++) {
        struct timer *timer = &timers[step % TIMERS];
        timer_disarm(timer);
        timer_arm(&heaps[random_below(&random, 2)], timer, 1 + random_below(&random, 100));
    }
    over = true;
    pthread_join(thread, NULL);

    for (int i = 0; i < TIMERS; i++) assert_true(timers[i].heap || timers[i].when <= 50);
    for (int i = 0; i < 2; i++) {
        nanos last = 0;
        for (struct timer *due; (due = timers_take_due(&heaps[i], 100)); last = due->when)
            assert_true(due->when >= last);
    }
    for (int i = 0; i < TIMERS; i++) assert_null(timers[i].heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_heap_agrees_with_a_plain_array),
        cmocka_unit_test(a_deadline_of_zero_or_less_is_due_rather_than_absent),
        cmocka_unit_test(times_saturate),
        cmocka_unit_test(an_owner_moves_its_timers_while_another_thread_fires_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
