#include "runtime/base/hidden_fd.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LIMIT = 200, HIDDEN = 30 };

static struct hidden_fd hidden[HIDDEN];
static int moved_from;

static bool is_open(int fd) { return fcntl(fd, F_GETFD) >= 0; }

static void reset(void) {
    struct rlimit limit;
    hidden_fds_close_all();
    closefrom(3);
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = LIMIT;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static void hide(int index) {
    assert_int_equal(hidden_fd_adopt(&hidden[index], open("/dev/null", O_WRONLY)), 0);
}

TEST(they_take_the_highest_free_numbers_and_close_on_exec) {
    reset();
    int taken = dup2(open("/dev/null", O_RDONLY), LIMIT - 2), lowest_free = dup(taken);
    close(lowest_free);
    hide(0);
    hide(1);
    assert_int_equal(hidden[0].number, LIMIT - 1);
    assert_int_equal(hidden[1].number, LIMIT - 3);
    assert_int_equal(fcntl(hidden[1].number, F_GETFD), FD_CLOEXEC);
    assert_false(hidden_fd_is(taken) || hidden_fd_is(-1) || is_open(lowest_free));
}

static void note_move(struct hidden_fd *moved, int old_number) {
    assert_true(is_open(moved->number) && is_open(old_number));
    moved_from = old_number;
}

TEST(a_move_keeps_the_file_and_frees_the_number) {
    int ends[2];
    char byte = 0;
    reset();
    assert_int_equal(pipe(ends), 0);
    struct hidden_fd pipe_end = {.moved = note_move};
    assert_int_equal(hidden_fd_adopt(&pipe_end, ends[1]), 0);
    int old = pipe_end.number;
    assert_true(hidden_fd_vacate(old));
    assert_int_equal(moved_from, old);
    assert_false(is_open(old) || hidden_fd_is(old));
    assert_int_equal(hidden_fd_write(&pipe_end, "x", 1), 1);
    hidden_fd_close(&pipe_end);
    assert_int_equal(read(ends[0], &byte, 1), 1);
    assert_int_equal(read(ends[0], &byte, 1), 0);
}

TEST(a_full_table_is_reported_and_changes_nothing) {
    reset();
    hide(0);
    int number = hidden[0].number;
    while (dup(number) >= 0) {
    }
    assert_false(hidden_fd_vacate(number));
    assert_true(hidden_fd_vacate(3) && is_open(3) && hidden_fd_is(number));
    assert_int_equal(hidden_fd_duplicate(&hidden[1], 3), -EMFILE);
    assert_int_equal(hidden_fd_adopt(&hidden[1], -ENFILE), -ENFILE);
    assert_false(hidden[1].open);
    reset();
}

TEST(lookups_follow_any_sequence_of_changes) {
    uint64_t random = unit_seed();
    reset();
    for (int step = 0; step < 500; step++) {
        int index = (int)random_below(&random, HIDDEN);
        if (!hidden[index].open)
            hide(index);
        else if (random_below(&random, 2))
            hidden_fd_close(&hidden[index]);
        else
            assert_true(hidden_fd_vacate(hidden[index].number));

        long next = -1;
        for (int fd = LIMIT; fd > 2; fd--) {
            if (is_open(fd)) next = fd;
            assert_int_equal(hidden_fd_next((unsigned)fd), next);
            assert_int_equal(hidden_fd_is(fd), next == fd);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_take_the_highest_free_numbers_and_close_on_exec),
        cmocka_unit_test(a_move_keeps_the_file_and_frees_the_number),
        cmocka_unit_test(a_full_table_is_reported_and_changes_nothing),
        cmocka_unit_test(lookups_follow_any_sequence_of_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
