#include "runtime/base/list.h"
#include "tests/unit/unit.h"

enum { ITEMS = 12 };

struct item {
    bool listed;
    long rank; /* rises along the list */
    struct link link;
};

static void check(const struct list *list, int length) {
    struct item *last = NULL;
    FOR_EACH (item, list, struct item, link) {
        assert_true(item->listed && (!last || last->rank < item->rank));
        assert_ptr_equal(OWNER(item->link.previous, struct item, link), last);
        last = item;
        length--;
    }
    assert_ptr_equal(OWNER(list->last, struct item, link), last);
    assert_int_equal(length, 0);
}

TEST(a_list_keeps_its_order_through_any_changes) {
    struct item items[ITEMS] = {0};
    struct list list = {0};
    uint64_t random = unit_seed();
    int length = 0;
    for (long step = 1; step < 20000; step++) {
        struct item *item = &items[random_below(&random, ITEMS)];
        bool at_front = random_below(&random, 2);
        if (!item->listed) {
            item->rank = at_front ? -step : step;
            (at_front ? list_prepend : list_append)(&list, &item->link);
        } else if (at_front) {
            item = OWNER(list.first, struct item, link);
            assert_ptr_equal(list_pop(&list), &item->link);
        } else {
            list_remove(&list, &item->link);
        }
        item->listed = !item->listed;
        length += item->listed ? 1 : -1;
        check(&list, length);
    }
}

TEST(an_empty_list_has_no_item) {
    struct list list = {0};
    assert_null(OWNER(list_pop(&list), struct item, link));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_keeps_its_order_through_any_changes),
        cmocka_unit_test(an_empty_list_has_no_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
