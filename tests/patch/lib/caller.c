/* Makes a system call from deep inside libc. */
#include <stdio.h>

int caller_flush(FILE *file);

int caller_flush(FILE *file) { return fputc('x', file) + fflush(file); }
