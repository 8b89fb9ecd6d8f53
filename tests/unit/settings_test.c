#include "shim/load/settings.h"
#include "tests/unit/unit.h"

static struct settings settings;

/* Applies one variable to the defaults. */
static bool parse(const char *variable, const char *text) {
    settings = (struct settings){0};
    for (int i = 0; i < SETTING_COUNT; i++)
        if (!strcmp(setting_table[i].variable, variable))
            return setting_apply(&setting_table[i], text, &settings);
    fail_msg("no setting is called %s", variable);
    return false;
}

static bool all_default(void) {
    return !settings.maxprocs && !settings.max_threads && !settings.io_threads &&
           !settings.max_gs && !settings.schedtime && !settings.stack_size && !settings.only &&
           !settings.foreign && !settings.log && !settings.coroutines_yield && !settings.summary &&
           !settings.scheddetail && !settings.nopatch && !settings.schedtrace_ms && !settings.seed;
}

TEST(blank_text_is_the_default) {
    for (int i = 0; i < SETTING_COUNT; i++) {
        assert_true(parse(setting_table[i].variable, "") && all_default());
        assert_true(parse(setting_table[i].variable, " \t\n") && all_default());
    }
}

TEST(counts_are_read_up_to_their_limits) {
    assert_true(parse("GOMAXPROCS", "1") && settings.maxprocs == 1);
    assert_true(parse("BARROW_MAXPROCS", " +0256\n") && settings.maxprocs == 256);
    assert_true(parse("BARROW_MAXTHREADS", "1000000") && settings.max_threads == 1000000);
    assert_true(parse("BARROW_IOTHREADS", "10000") && settings.io_threads == 10000);
    assert_true(parse("BARROW_IOTHREADS", "Auto") && all_default());
    assert_false(parse("GOMAXPROCS", "257"));
    assert_false(parse("BARROW_MAXTHREADS", "1000001"));
    assert_false(parse("BARROW_IOTHREADS", "10001"));
}

TEST(a_bad_value_is_refused_and_changes_nothing) {
    static const char *const variables[] = {"GOMAXPROCS",        "BARROW_MAXPROCS",  "BARROW_STACK",
                                            "BARROW_MAXTHREADS", "BARROW_IOTHREADS", "BARROW_DEBUG",
                                            "BARROW_COROUTINES", "BARROW_MAXGS"};
    static const char *const values[] = {"0",   "-1",  "+",    "lots",       "4x",
                                         "4 4", "1.5", "0x10", "4294967300", "18446744073709551620",
                                         "\377"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        for (size_t j = 0; j < COUNT_OF(values); j++)
            if (parse(variables[i], values[j]) || !all_default())
                fail_msg("%s=%s was taken", variables[i], values[j]);
}

TEST(stack_sizes_have_units_and_a_range) {
    static const struct {
        const char *text;
        size_t size; /* 0: refused */
    } cases[] = {{"16384", 16384}, {"16383", 0},    {"64k", 64 << 10},  {"64 KiB", 64 << 10},
                 {"8MB", 8 << 20}, {"1g", 1 << 30}, {"15k", 0},         {"1025m", 0},
                 {"k", 0},         {"64kk", 0},     {"17179869185g", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parse("BARROW_STACK", cases[i].text), cases[i].size != 0);
        assert_int_equal(settings.stack_size, cases[i].size);
    }
}

TEST(the_good_items_of_a_debug_list_apply) {
    assert_true(parse("BARROW_DEBUG", "summary, schedtrace=250ms,,nopatch=1,scheddetail=0,seed=0"));
    assert_true(settings.summary && settings.nopatch && !settings.scheddetail && settings.seed);
    assert_int_equal(settings.schedtrace_ms, 250);
    assert_false(parse("BARROW_DEBUG", "sumary,nopatch,seed=,schedtrace=soon"));
    assert_true(settings.nopatch && !settings.summary && !settings.seed && !settings.schedtrace_ms);
}

TEST(godebug_lends_only_the_options_that_go_has) {
    assert_true(parse("GODEBUG", "gctrace=1,schedtrace=10,scheddetail=1,nopatch,summary"));
    assert_true(settings.scheddetail && !settings.nopatch && !settings.summary);
    assert_int_equal(settings.schedtrace_ms, 10);
}

TEST(coroutines_block_or_yield) {
    assert_true(parse("BARROW_COROUTINES", "Yield") && settings.coroutines_yield);
    assert_true(parse("BARROW_COROUTINES", "block") && all_default());
}

TEST(a_list_names_a_program_by_its_path_or_its_last_part) {
    assert_true(settings_list_names("redis, memcached", "/usr/bin/memcached"));
    assert_true(settings_list_names("a b:/usr/bin/c", "/usr/bin/c"));
    assert_true(settings_list_names("a b", "b"));
    assert_true(settings_list_names("my server,x", "./my server"));
    assert_false(settings_list_names("memcache,memcachedd", "memcached"));
    assert_false(settings_list_names("/opt/c", "/usr/bin/c"));
    assert_false(settings_list_names(",,", ""));
}

TEST(no_mixture_of_fragments_gives_a_value_out_of_range) {
    static const char *const fragments[] = {"0",  "1",    "16",         "256", "99999999999", "+",
                                            "-",  " ",    ",",          "=",   "k",           "g",
                                            "ms", "seed", "schedtrace", "auto"};
    uint64_t random = unit_seed();
    for (int step = 0; step < 100000; step++) {
        char text[80] = "", *end = text;
        for (unsigned count = random_below(&random, 6); count; count--)
            end = stpcpy(end, fragments[random_below(&random, COUNT_OF(fragments))]);
        parse(setting_table[step % SETTING_COUNT].variable, text);
        assert_true(settings.maxprocs <= 256 && settings.io_threads <= 10000);
        assert_true(settings.max_threads <= SETTINGS_MAX_THREADS_LIMIT);
        assert_true(settings.schedtrace_ms <= 86400000);
        if (settings.stack_size) assert_in_range(settings.stack_size, 16 << 10, 1 << 30);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blank_text_is_the_default),
        cmocka_unit_test(counts_are_read_up_to_their_limits),
        cmocka_unit_test(a_bad_value_is_refused_and_changes_nothing),
        cmocka_unit_test(stack_sizes_have_units_and_a_range),
        cmocka_unit_test(the_good_items_of_a_debug_list_apply),
        cmocka_unit_test(godebug_lends_only_the_options_that_go_has),
        cmocka_unit_test(coroutines_block_or_yield),
        cmocka_unit_test(a_list_names_a_program_by_its_path_or_its_last_part),
        cmocka_unit_test(no_mixture_of_fragments_gives_a_value_out_of_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
