/* Failing, allocating and telling the time. The command takes one look and exits, so what a look
 * allocates is never freed; only the loops of stat, top and trace clean up after themselves. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))
/* Orders larger values first, for qsort. */
#define DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define UNKNOWN_TIME INT64_C(-1)

/* Each prints one line to stderr. The last two exit, with status 1 and 2. */
PRINTF_LIKE(1) void say(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void fail_usage(const char *format, ...);

/* Shown on a terminal, once the work has lasted long enough to wonder. A total of 0 is unknown. */
void progress_show(const char *what, size_t done, size_t total);
void progress_clear(void);

/* Zeroed. */
void *allocate(size_t count, size_t size);
PRINTF_LIKE(1) char *formatted(const char *format, ...);

/* Adds a zeroed element to an array that began as NULL, and gives its address. */
#define APPEND(array, count)                                                                       \
    ((array) = grown(array, count, sizeof(__typeof__(*(array)))), &(array)[(count)++])
void *grown(void *array, size_t count, size_t size);
void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));

int64_t monotonic_now(void);
void sleep_until(int64_t time);
