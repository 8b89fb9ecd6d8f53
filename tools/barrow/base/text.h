/* Text that is safe to show. What comes from a target is cleaned as it is read, so the formats
 * need only add their own quoting. Results last for ever, and equal texts are the same pointer. */
#pragma once
#include "base/base.h"

/* Writes control characters, direction overrides and invalid UTF-8 as \xNN. */
const char *text_clean(const char *raw);
/* The same into a buffer of CLEAN_SIZE(strlen(raw)), for a command that may run for months. */
char *text_clean_into(char *clean, const char *raw);
#define CLEAN_SIZE(length) ((length) * (sizeof "\\xNN" - 1) + 1)
PRINTF_LIKE(1) const char *text_format(const char *format, ...);

/* "12,345" */
const char *text_number(uint64_t number);
/* "1 thread", "2 threads" */
const char *text_count(uint64_t count, const char *noun);
/* "250 ms", "3.2 s", "5 min" */
const char *text_duration(int64_t nanoseconds);
/* At most `most` bytes: "..." stands for the middle. */
const char *text_shortened(const char *text, size_t most);

const char *text_basename(const char *path);
bool text_starts_with(const char *text, const char *start);
