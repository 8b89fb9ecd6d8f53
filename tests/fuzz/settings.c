/* Any text, given to any setting, leaves values that the scheduler can use. */
#include "shim/load/settings.h"
#include "barrow_layout.h"
#include "fuzz.h"

static void check_ranges(const struct settings *settings) {
    REQUIRE(settings->maxprocs <= BARROW_MAX_PS);
    REQUIRE(settings->max_threads <= SETTINGS_MAX_THREADS_LIMIT);
    REQUIRE(settings->io_threads <= 10000);
    REQUIRE(!settings->stack_size ||
            (settings->stack_size >= 16 << 10 && settings->stack_size <= 1 << 30));
}

static bool has_same_values(const struct settings *a, const struct settings *b) {
    return a->maxprocs == b->maxprocs && a->max_threads == b->max_threads &&
           a->max_gs == b->max_gs && a->schedtime == b->schedtime &&
           a->io_threads == b->io_threads && a->stack_size == b->stack_size &&
           a->coroutines_yield == b->coroutines_yield && a->summary == b->summary &&
           a->scheddetail == b->scheddetail && a->nopatch == b->nopatch &&
           a->schedtrace_ms == b->schedtrace_ms && a->seed == b->seed;
}

/* As another person might type it: in capitals, with blanks around it. */
static char *retyped(const char *text) {
    char *copy;
    REQUIRE(asprintf(&copy, " \t%s\r\n", text) > 0);
    for (char *c = copy; *c; c++)
        if (*c >= 'a' && *c <= 'z') *c += 'A' - 'a';
    return copy;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct settings defaults;
    char *text = input_as_text(data, size), *variant = retyped(text);
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++) {
        struct settings settings = defaults, from_variant = defaults;
        bool good = setting_apply(setting, text, &settings);
        check_ranges(&settings);
        REQUIRE(good || (setting->wanted[0] && setting->fallback[0]));
        /* Only a list can be partly good. */
        REQUIRE(good || !strcmp(setting->value, "LIST") || has_same_values(&settings, &defaults));
        REQUIRE(setting_apply(setting, variant, &from_variant) == good);
        REQUIRE(has_same_values(&settings, &from_variant));
    }
    REQUIRE(!settings_list_names(text, "/usr/bin/server") || strstr(text, "server"));
    REQUIRE(!settings_list_names("server", text) || strstr(text, "server"));
    free(variant);
    free(text);
    return 0;
}
