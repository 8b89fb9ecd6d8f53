#include "runtime/base/pool.h"
#include "tests/unit/unit.h"

#include <pthread.h>

TEST(items_are_zeros_when_new_and_kept_when_reused) {
    struct pool pool = {0};
    uint64_t *item = pool_take(&pool, 100);
    for (int i = 0; i < 12; i++) assert_int_equal(item[i], 0);
    item[1] = 42;
    pool_give(&pool, item);
    assert_ptr_equal(pool_take(&pool, 100), item);
    assert_int_equal(item[1], 42);
    pool_destroy(&pool);
}

/* The barrow command finds Gs this way. */
TEST(chunks_lead_to_every_item_once) {
    enum { ITEMS = 1000, SIZE = 1000 };
    struct pool pool = {0};
    for (uint64_t i = 1; i <= ITEMS; i++) *(uint64_t *)pool_take(&pool, SIZE) = i;
    uint64_t count = 0, sum = 0;
    for (struct barrow_chunk *chunk = pool.chunks; chunk; chunk = (void *)chunk->next) {
        assert_true(chunk->stride >= SIZE && chunk->stride % CACHE_LINE == 0);
        for (size_t i = 0; i < chunk->count; i++) {
            uint64_t value = *(uint64_t *)((char *)chunk + chunk->first + i * chunk->stride);
            count += value > 0;
            sum += value;
        }
    }
    assert_int_equal(count, ITEMS);
    assert_int_equal(sum, ITEMS * (ITEMS + 1) / 2);
    pool_destroy(&pool);
}

TEST(an_impossible_size_gives_null) { assert_null(memory_take((size_t)1 << 60)); }

enum { THREADS = 3, HELD = 32 };

/* Returns non-NULL if a block was misaligned, or written by another holder. */
static void *churn(void *argument) {
    struct {
        uint8_t *bytes, mark;
        size_t size;
    } held[HELD] = {0};
    uint64_t random = unit_seed() + (uintptr_t)argument;
    bool wrong = false;
    for (int step = 0; step < 5000; step++) {
        __typeof__(&held[0]) block = &held[random_below(&random, HELD)];
        for (size_t i = 0; i < block->size; i += 1 + i / 8) wrong |= block->bytes[i] != block->mark;
        if (block->bytes) {
            wrong |= block->bytes[block->size - 1] != block->mark;
            memory_give(block->bytes, block->size);
        }
        block->size = (1U << (1 + random_below(&random, 17))) - 1 + random_below(&random, 3);
        block->bytes = memory_take(block->size);
        block->mark = (uint8_t)random_next(&random);
        wrong |= (uintptr_t)block->bytes % CACHE_LINE != 0;
        memset(block->bytes, block->mark, block->size);
    }
    return (void *)(uintptr_t)wrong;
}

TEST(blocks_of_any_size_never_overlap_between_threads) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, (void *)i), 0);
    for (int i = 0; i < THREADS; i++) {
        void *wrong;
        pthread_join(threads[i], &wrong);
        assert_null(wrong);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_are_zeros_when_new_and_kept_when_reused),
        cmocka_unit_test(chunks_lead_to_every_item_once),
        cmocka_unit_test(an_impossible_size_gives_null),
        cmocka_unit_test(blocks_of_any_size_never_overlap_between_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
