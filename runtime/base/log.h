/* barrow's own lines, on stderr or in BARROW_LOG. */
#pragma once
#include "runtime/base/text.h"

/* Returns 0 or minus the errno. The path is kept: once the file has been renamed or removed, the
 * next line makes a new one. */
long log_open(const char *path);
void log_close(void);

enum { LONGEST_LOG_LINE = 768 };

/* "barrow: ", the text as text_add formats it, and a newline. */
struct text log_compose(char buffer[LONGEST_LOG_LINE], const char *format, va_list arguments);

/* Writes such a line. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

void log_text(const struct text *text);

/* To a file that is open only meanwhile, or to stderr for NULL. Returns 0 or minus the errno. */
long log_text_to(const char *path, const struct text *text);
