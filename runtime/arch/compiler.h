/* Shorthand for the compiler's attributes, and small macros. */
#pragma once
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h> /* the processor's folder defines the few that are used */

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NORETURN __attribute__((noreturn))
#define INLINE inline __attribute__((always_inline))
#define WHOLE __attribute__((flatten)) /* inlines all that it calls, but what is APART or COLD */
#define APART __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(size, unit) (((size) + (unit)-1) / (unit) * (unit))
