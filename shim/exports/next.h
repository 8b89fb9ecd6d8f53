/* The function that a wrapper stands in front of. */
#pragma once
#include <stdatomic.h>

/* NULL if there is none. It keeps errno. With glibc it takes no lock and allocates nothing, so it
 * is safe inside malloc and in a fork child. */
void *next_find(const char *name);

/* Declares `next`, for the wrapper of that name. */
#define FIND_NEXT(name)                                                                            \
    static void *_Atomic address;                                                                  \
    if (!atomic_load_explicit(&address, memory_order_relaxed)) address = next_find(#name);         \
    __typeof__(name) *next =                                                                       \
        __extension__(__typeof__(name) *) atomic_load_explicit(&address, memory_order_relaxed)
