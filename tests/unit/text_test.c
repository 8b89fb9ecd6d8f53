#include "runtime/base/text.h"
#include "tests/unit/unit.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#define FORMAT "%d|%ld|%u|%lu|%lx|%s|%.*s"

TEST(formatting_agrees_with_snprintf_at_any_buffer_size) {
    static const long edges[] = {0, -1, INT_MIN, INT_MAX, LONG_MIN, LONG_MAX};
    uint64_t random = unit_seed();
    for (size_t i = 0; i < 5000; i++) {
        bool is_edge = i < COUNT_OF(edges);
        long n = is_edge ? edges[i] : (long)random_next(&random) >> random_below(&random, 64);
        char ours[130], theirs[128];
        size_t size = is_edge ? sizeof theirs : 1 + random_below(&random, sizeof theirs);
        int most = (int)random_below(&random, 8);
        memset(ours, '#', sizeof ours);
        struct text text = {ours, size, 0};
        text_add(&text, FORMAT, (int)n, n, (unsigned)n, n, n, "word", most, "abcde");
        snprintf(theirs, size, FORMAT, (int)n, n, (unsigned)n, n, n, "word", most, "abcde");
        assert_string_equal(ours, theirs);
        assert_int_equal(text.length, strlen(theirs));
        assert_int_equal(ours[size], '#');
    }
}

TEST(control_characters_are_escaped_in_arguments_only) {
    char buffer[64];
    struct text text = TEXT_IN(buffer);
    text_add(&text, "%s\n", "a\n\033[\177\302\233\302\251");
    assert_string_equal(buffer, "a\\x0a\\x1b[\\x7f\\x9b\302\251\n");
}

TEST(numbers_stop_at_the_first_other_character_and_saturate) {
    static const struct {
        const char *text, *rest;
        unsigned base;
        uint64_t value;
    } cases[] = {
        {"120 kB", " kB", 10, 120},
        {"7f-ff", "-ff", 16, 0x7f},
        {"12ab", "ab", 10, 12},
        {"0408", "8", 8, 040},
        {"fg", "g", 16, 15},
        {"18446744073709551614", "", 10, UINT64_MAX - 1},
        {"184467440737095516160", "", 10, UINT64_MAX},
        {"-1", "-1", 10, 0},
        {"\377", "\377", 16, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *cursor = cases[i].text;
        uint64_t value;
        bool found = text_take_number(&cursor, cases[i].base, &value);
        assert_int_equal(found, strcmp(cases[i].text, cases[i].rest) != 0);
        assert_int_equal(value, cases[i].value);
        assert_string_equal(cursor, cases[i].rest);
    }
}

TEST(skipping_moves_only_past_what_is_there) {
    const char *cursor = "one two three";
    assert_false(text_skip(&cursor, "only"));
    assert_true(text_skip(&cursor, "on"));
    text_skip_fields(&cursor, 2);
    assert_string_equal(cursor, "three");
    assert_false(text_skip(&cursor, "threes"));
    text_skip_fields(&cursor, 5);
    assert_string_equal(cursor, "");
}

static const size_t line_lengths[] = {0, 10, 4084, 0, 4095, 1, 9000, 3000, 3000, 5};

static void check_line(const char *line, void *argument) {
    size_t index = (*(size_t *)argument)++;
    assert_in_range(index, 0, COUNT_OF(line_lengths) - 1);
    assert_int_equal(strlen(line), MIN(line_lengths[index], 4095));
    assert_int_equal(strspn(line, (char[]){(char)('a' + index), 0}), strlen(line));
}

TEST(lines_are_whole_across_blocks_and_without_a_last_newline) {
    FILE *file = fdopen(memfd_create("lines", 0), "w");
    assert_non_null(file);
    for (size_t i = 0; i < COUNT_OF(line_lengths); i++) {
        if (i) fputc('\n', file);
        for (size_t n = 0; n < line_lengths[i]; n++) fputc((int)('a' + i), file);
    }
    fflush(file);
    char path[64];
    size_t seen = 0;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    assert_true(text_read_lines(path, check_line, &seen));
    fclose(file);
    assert_false(text_read_lines(path, check_line, &seen));
    assert_false(text_read_lines("/", check_line, &seen));
    assert_int_equal(seen, COUNT_OF(line_lengths));
}

TEST(dates_agree_with_gmtime) {
    uint64_t random = unit_seed();
    for (int round = 0; round < 5000; round++) {
        time_t second = (time_t)(random_next(&random) % 5000000000);
        char wanted[40], got[40];
        size_t length = strftime(wanted, sizeof wanted, "%FT%T", gmtime(&second));
        snprintf(wanted + length, sizeof wanted - length, ".%03dZ", round % 1000);
        struct text text = TEXT_IN(got);
        text_add_utc(&text, second * 1000 + round % 1000);
        assert_string_equal(got, wanted);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formatting_agrees_with_snprintf_at_any_buffer_size),
        cmocka_unit_test(control_characters_are_escaped_in_arguments_only),
        cmocka_unit_test(numbers_stop_at_the_first_other_character_and_saturate),
        cmocka_unit_test(skipping_moves_only_past_what_is_there),
        cmocka_unit_test(lines_are_whole_across_blocks_and_without_a_last_newline),
        cmocka_unit_test(dates_agree_with_gmtime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
