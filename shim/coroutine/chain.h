/* The coroutines that a thread is inside, each resumed by the one before it. A switch to a stack on
 * the chain returns, and a switch to any other coroutine resumes it. */
#pragma once
#include "shim/coroutine/cxx_exceptions.h"
#include "shim/coroutine/tag.h"

enum { CHAIN_LEVELS = 16 };

struct level {
    struct traits traits;
    ucontext_t *home;    /* where a wait saves it: the context that it was resumed from */
    ucontext_t *resumer; /* where a wait goes; NULL if it cannot leave */
    uintptr_t resumer_stack_pointer;
    struct cxx_exceptions resumer_exceptions;
    bool found_waiter; /* since it was resumed, it has tried a coroutine that was not ready */
};

struct chain {
    unsigned depth;
    struct level levels[CHAIN_LEVELS];
};

/* The level whose stack this is, or NULL. A stack may lie inside its resumer's. */
static inline struct level *chain_find(struct chain *chain, uintptr_t stack_pointer) {
    for (unsigned i = chain->depth; i-- > 0;)
        if (traits_hold(&chain->levels[i].traits, stack_pointer)) return &chain->levels[i];
    return NULL;
}

/* Makes `level` the last; NULL empties the chain. */
static inline void chain_cut_after(struct chain *chain, const struct level *level) {
    chain->depth = level ? level - chain->levels + 1 : 0;
}

/* A full chain forgets its first level. */
static inline struct level *chain_extend(struct chain *chain) {
    if (chain->depth == CHAIN_LEVELS) {
        for (unsigned i = 1; i < CHAIN_LEVELS; i++) chain->levels[i - 1] = chain->levels[i];
        chain->depth--;
    }
    return &chain->levels[chain->depth++];
}

/* The last level, if the caller runs on its stack. */
static inline struct level *chain_running(struct chain *chain) {
    if (!chain->depth) return NULL;
    struct level *last = &chain->levels[chain->depth - 1];
    return traits_hold(&last->traits, (uintptr_t)__builtin_frame_address(0)) ? last : NULL;
}
