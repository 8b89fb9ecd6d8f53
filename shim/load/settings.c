/* Parsing ignores the locale, which is the program's. */
#include "shim/load/settings.h"

#include "barrow_layout.h"

#include <string.h>

struct span {
    const char *start, *end;
};

static const char blanks[] = " \t\r\n";

static bool is_blank(char c) { return c != '\0' && strchr(blanks, c); }

static struct span trimmed(const char *start, const char *end) {
    while (start < end && is_blank(*start)) start++;
    while (start < end && is_blank(end[-1])) end--;
    return (struct span){start, end};
}

static struct span whole(const char *text) { return trimmed(text, text + strlen(text)); }

/* `word` is in lower case. */
static bool is_word(struct span span, const char *word) {
    for (const char *c = span.start; c < span.end; c++, word++)
        if ((*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c) != *word) return false;
    return *word == '\0';
}

/* Takes the next item off a list, and is false at its end. */
static bool next_item(const char **list, const char *separators, struct span *item) {
    if (**list == '\0') return false;
    const char *end = *list + strcspn(*list, separators);
    *item = trimmed(*list, end);
    *list = *end ? end + 1 : end;
    return true;
}

/* Takes the leading number off the span. */
static bool take_number(struct span *span, uint64_t *number) {
    if (span->start < span->end && *span->start == '+') span->start++;
    const char *c = span->start;
    for (*number = 0; c < span->end && *c >= '0' && *c <= '9'; c++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, (uint64_t)(*c - '0'), number))
            return false;
    if (c == span->start) return false;
    *span = trimmed(c, span->end);
    return true;
}

static bool read_count(struct span span, const char *unit, unsigned most, unsigned *count) {
    uint64_t number;
    if (!take_number(&span, &number) || number < 1 || number > most) return false;
    if (span.start != span.end && !is_word(span, unit)) return false;
    *count = (unsigned)number;
    return true;
}

static bool is_automatic(const char *text) {
    return is_word(whole(text), "auto") || is_word(whole(text), "automatic");
}

static bool parse_maxprocs(const char *text, struct settings *settings) {
    return read_count(whole(text), "", BARROW_MAX_PS, &settings->maxprocs);
}

static bool parse_max_threads(const char *text, struct settings *settings) {
    return read_count(whole(text), "", SETTINGS_MAX_THREADS_LIMIT, &settings->max_threads);
}

static bool parse_max_gs(const char *text, struct settings *settings) {
    return is_word(whole(text), "none") ||
           read_count(whole(text), "", SETTINGS_MAX_GS_LIMIT, &settings->max_gs);
}

static bool parse_io_threads(const char *text, struct settings *settings) {
    return is_automatic(text) || read_count(whole(text), "", 10000, &settings->io_threads);
}

static bool parse_stack(const char *text, struct settings *settings) {
    static const char units[][3][4] = {
        {"", "b", "b"}, {"k", "kb", "kib"}, {"m", "mb", "mib"}, {"g", "gb", "gib"}};
    struct span span = whole(text);
    uint64_t number;
    if (!take_number(&span, &number)) return false;
    for (unsigned power = 0; power < 4; power++) {
        const char(*unit)[4] = units[power];
        if (!is_word(span, unit[0]) && !is_word(span, unit[1]) && !is_word(span, unit[2])) continue;
        if (number > (1U << 30) >> (10 * power) || number << (10 * power) < 16384) return false;
        settings->stack_size = number << (10 * power);
        return true;
    }
    return false;
}

static bool parse_coroutines(const char *text, struct settings *settings) {
    settings->coroutines_yield = is_word(whole(text), "yield");
    return settings->coroutines_yield || is_word(whole(text), "block");
}

static bool read_switch(struct span value, bool *on) {
    *on = value.start == value.end || is_word(value, "1");
    return *on || is_word(value, "0");
}

static bool read_option(struct span item, struct settings *settings) {
    const char *equals = memchr(item.start, '=', (size_t)(item.end - item.start));
    struct span name = trimmed(item.start, equals ? equals : item.end);
    struct span value = trimmed(equals ? equals + 1 : item.end, item.end);
    uint64_t seed;
    if (is_word(name, "summary")) return read_switch(value, &settings->summary);
    if (is_word(name, "scheddetail")) return read_switch(value, &settings->scheddetail);
    if (is_word(name, "schedtime")) return read_switch(value, &settings->schedtime);
    if (is_word(name, "nopatch")) return read_switch(value, &settings->nopatch);
    if (is_word(name, "schedtrace"))
        return is_word(value, "0") || read_count(value, "ms", 86400000, &settings->schedtrace_ms);
    if (is_word(name, "seed") && take_number(&value, &seed) && value.start == value.end) {
        settings->seed = seed << 1 | 1; /* seed=0 perturbs too */
        return true;
    }
    return item.start == item.end;
}

static bool parse_debug(const char *text, struct settings *settings) {
    bool good = true;
    for (struct span item; next_item(&text, ",", &item);) good &= read_option(item, settings);
    return good;
}

/* The variable is Go's, so what barrow does not know in it is no error. */
static bool parse_godebug(const char *text, struct settings *settings) {
    struct settings all = *settings;
    parse_debug(text, &all);
    settings->schedtrace_ms = all.schedtrace_ms;
    settings->scheddetail = all.scheddetail;
    return true;
}

static bool parse_only(const char *text, struct settings *settings) {
    settings->only = text;
    return true;
}

static bool parse_foreign(const char *text, struct settings *settings) {
    settings->foreign = text;
    return true;
}

static bool parse_log(const char *text, struct settings *settings) {
    settings->log = text;
    return true;
}

const struct setting setting_table[SETTING_COUNT] = {
    {"GOMAXPROCS", "", "N", "the same as BARROW_MAXPROCS, which wins", "a number from 1 to 256",
     "using the number of CPUs allowed", parse_maxprocs},
    {"BARROW_MAXPROCS", "maxprocs", "N", "how many threads may run at once",
     "a number from 1 to 256", "using GOMAXPROCS or the CPUs allowed", parse_maxprocs},
    {"BARROW_MAXTHREADS", "maxthreads", "N", "most kernel threads", "a number from 1 to 1000000",
     "using 10000", parse_max_threads},
    {"BARROW_MAXGS", "maxgs", "N", "most threads of the program; more get EAGAIN",
     "a number from 1 to 100000000", "setting no cap", parse_max_gs},
    {"BARROW_IOTHREADS", "iothreads", "N", "most kernel threads blocked on one filesystem",
     "a number from 1 to 10000", "choosing automatically", parse_io_threads},
    {"BARROW_STACK", "stack", "SIZE", "default size of a thread's stack, such as 64k",
     "a size from 16k to 1g", "using glibc's default", parse_stack},
    {"BARROW_ONLY", "only", "NAMES", "programs to run on barrow; others stay native", "", "",
     parse_only},
    {"BARROW_FOREIGN", "foreign", "SIGNATURES", "functions to call on a kernel thread of their own",
     "", "", parse_foreign},
    {"BARROW_COROUTINES", "coroutines", "MODE", "block, or yield to overlap coroutines' waits",
     "block or yield", "using block", parse_coroutines},
    {"GODEBUG", "", "LIST", "its schedtrace and scheddetail work as in BARROW_DEBUG", "", "",
     parse_godebug},
    {"BARROW_DEBUG", "debug", "LIST", "summary, schedtrace=MS and others; see barrow(7)",
     "a list of summary, schedtrace=MS, scheddetail, schedtime, nopatch and seed=N",
     "ignoring what is not on that list", parse_debug},
    {"BARROW_LOG", "log", "FILE", "file that barrow's lines are appended to", "", "", parse_log},
};

bool setting_apply(const struct setting *setting, const char *text, struct settings *settings) {
    return text[strspn(text, blanks)] == '\0' || setting->parse(text, settings);
}

static bool is_text(struct span span, const char *text) {
    size_t length = (size_t)(span.end - span.start);
    return length > 0 && strlen(text) == length && memcmp(span.start, text, length) == 0;
}

bool settings_list_names(const char *list, const char *program) {
    const char *slash = strrchr(program, '/');
    /* A name may contain spaces, or spaces may separate names. */
    for (int spaces = 0; spaces < 2; spaces++) {
        const char *rest = list;
        for (struct span item; next_item(&rest, spaces ? ",:; \t" : ",:;", &item);)
            if (is_text(item, program) || (slash && is_text(item, slash + 1))) return true;
    }
    return false;
}
