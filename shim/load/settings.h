/* The settings: one table, and a parser that touches no global state. The barrow command and the
 * manual's test use the same table, so neither can drift from the library. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SETTINGS_MAX_THREADS_LIMIT = 1000000, SETTINGS_MAX_GS_LIMIT = 100000000 };

/* Zero means "the default" everywhere. Strings point into the text that was parsed. */
struct settings {
    unsigned maxprocs, max_threads, max_gs, io_threads;
    size_t stack_size;
    const char *only, *foreign, *log;
    bool coroutines_yield;
    bool summary, scheddetail, schedtime, nopatch;
    unsigned schedtrace_ms;
    uint64_t seed;
};

struct setting {
    char variable[20];
    char flag[12];  /* of `barrow run`; empty if it has none */
    char value[12]; /* what to call the value in help */
    char help[64];
    char wanted[96];   /* completes "VALUE is not ..." */
    char fallback[40]; /* what the library does about a bad value */
    bool (*parse)(const char *text, struct settings *settings);
};

/* In rising precedence. */
enum { SETTING_COUNT = 12 };
extern const struct setting setting_table[SETTING_COUNT];

/* False if the text is bad; what is good in it still applies. Blank text is the default. */
bool setting_apply(const struct setting *setting, const char *text, struct settings *settings);

/* Whether BARROW_ONLY's list names the program, by its path or the last part of it. */
bool settings_list_names(const char *list, const char *program);
