/* Text, without libc. */
#pragma once
#include "runtime/base/base.h"

#include <stdarg.h>

/* Appends to a buffer, and silently stops at its end. The text is always terminated. */
struct text {
    char *buffer;
    size_t size, length;
};

#define TEXT_IN(array) ((array)[0] = '\0', (struct text){array, sizeof(array), 0})

/* Knows %s, %.*s, %d, %u, %ld, %lu and %lx. Control characters in a string's argument are written
 * as \xNN, so that the program's text cannot break a line or command a terminal. */
__attribute__((format(printf, 2, 3))) void text_add(struct text *text, const char *format, ...);
void text_add_list(struct text *text, const char *format, va_list arguments);
void text_add_bytes(struct text *text, const char *bytes, size_t length);

/* Milliseconds since 1970, as 2026-12-29T22:52:00.123Z. */
void text_add_utc(struct text *text, int64_t time);

/* These move the cursor past what they read, and return whether it was there. */
bool text_skip(const char **cursor, const char *prefix);
bool text_take_number(const char **cursor, unsigned base, uint64_t *number);

/* Moves the cursor past that many fields, each ended by a space. */
void text_skip_fields(const char **cursor, int count);

/* Calls `visit` with each line of a file, without its newline. Very long lines are cut short. */
bool text_read_lines(const char *path, void (*visit)(const char *line, void *), void *argument);
