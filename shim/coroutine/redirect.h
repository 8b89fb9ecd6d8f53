/* Each file that replaces functions lists them in a table, which start.c applies. */
#pragma once
#include <stddef.h>

/* A table ends with an entry that has no name. */
struct redirect {
    const char *name;
    void *replacement;
    void **real; /* NULL where the replacement calls the function by its name */
};

extern const struct redirect yield_switch_redirects[], yield_lock_redirects[],
    yield_handler_redirects[], yield_descriptor_redirects[], yield_sleep_redirects[];

/* How glibc ends a program whose call overflows a buffer under _FORTIFY_SOURCE. */
__attribute__((noreturn)) void __chk_fail(void);
