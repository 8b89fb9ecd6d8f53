/* The locks that a thread's coroutines hold. A holder must not yield: the next coroutine to want
 * the lock would block the one thread that can release it. A lock belongs to the coroutine on whose
 * stack it was taken, so a scheduler's own locks stop nobody. */
#pragma once
#include "shim/coroutine/tag.h"

enum { HELD_LOCKS_LISTED = 64 };

struct held_locks {
    unsigned count;
    unsigned unlisted; /* held beyond the list's size: these stop every coroutine */
    struct held_lock {
        const volatile void *lock;
        uintptr_t stack_low;
    } list[HELD_LOCKS_LISTED];
};

bool held_locks_include(const struct held_locks *locks, const struct traits *holder);

/* For a stack that is used anew, after a coroutine was abandoned on it. */
void held_locks_forget_stack(struct held_locks *locks, const struct traits *holder);
