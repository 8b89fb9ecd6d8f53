#include "base/base.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool progress_is_shown;

void progress_show(const char *what, size_t done, size_t total) {
    static int64_t next;
    int64_t now = monotonic_now();
    if (next == 0) next = isatty(STDERR_FILENO) ? now + 500 * MILLISECOND : INT64_MAX;
    if (now < next) return;
    next = now + 100 * MILLISECOND;
    fprintf(stderr, "\r\033[K%s: %zu", what, done);
    if (total >= done) fprintf(stderr, " of %zu", total);
    progress_is_shown = true;
}

void progress_clear(void) {
    if (progress_is_shown) fputs("\r\033[K", stderr);
    progress_is_shown = false;
}

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list arguments) {
    char line[1024];
    vsnprintf(line, sizeof line, format, arguments);
    progress_clear();
    fprintf(stderr, "barrow: %s\n", text_clean(line));
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    exit(1);
}

void fail_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    exit(2);
}

static void *checked(void *memory) {
    if (memory) return memory;
    fputs("barrow: out of memory; raise this command's limit and try again\n", stderr);
    exit(1);
}

void *allocate(size_t count, size_t size) { return checked(calloc(count ? count : 1, size)); }

char *formatted(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

/* The capacity is the count rounded up to a power of two, so it need not be stored. */
void *grown(void *array, size_t count, size_t size) {
    if ((count & (count - 1)) == 0)
        array = checked(reallocarray(array, count ? 2 * count : 1, size));
    memset((char *)array + count * size, 0, size);
    return array;
}

void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    if (count > 1) qsort(array, count, size, compare);
}

int64_t monotonic_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

void sleep_until(int64_t time) {
    struct timespec end = {time / SECOND, time % SECOND};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR) continue;
}
