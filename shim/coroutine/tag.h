/* What is known about a suspended context is kept inside its ucontext_t, in words that glibc leaves
 * unused. So it moves between threads with the context and is freed with it, and is read only when
 * the program itself passes that context to a switch. */
#pragma once
#include "shim/arch/glibc.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* What stays true of a coroutine from one switch to the next. */
struct traits {
    uintptr_t stack_low;
    uint32_t stack_size; /* 0: not a coroutine */
    bool has_yielded;    /* it has returned to a resumer, which came back for it */
    bool schedules;      /* it has resumed a coroutine that waited */
};

/* Names a struct waiter, which may have been dropped since. */
struct ticket {
    uint64_t issuer; /* an identity of struct waiters; 0 if the context does not wait */
    struct waiter *waiter;
    uint32_t serial;
};

struct __attribute__((may_alias)) tag {
    uint32_t seal;  /* made of the saved stack pointer, to tell a tag from leftovers */
    int error;      /* errno */
    uint32_t place; /* made of the context's address, to tell a copy from the original */
    bool resuming;  /* it was saved on the way into another coroutine */
    struct traits traits;
    struct ticket ticket;
};

static inline bool traits_hold(const struct traits *traits, uintptr_t address) {
    return address - traits->stack_low < traits->stack_size;
}

bool tag_start(void);

/* Starts an empty tag, for a context that is about to be saved with this stack pointer. */
struct tag *tag_write(ucontext_t *context, uintptr_t stack_pointer);

/* NULL if the context has changed since it was tagged. */
const struct tag *tag_read(const ucontext_t *context);

bool tag_is_original(const struct tag *tag);

/* If the context is as makecontext left it, fills in its traits, and makes its function return
 * through yield_coroutine_ended. */
bool tag_claim_fresh(const ucontext_t *context, struct traits *traits);
