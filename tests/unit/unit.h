/* cmocka, and random choices that can be repeated. */
#pragma once
#include "runtime/base/base.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(void **unused __attribute__((unused)))

static inline uint64_t unit_seed(void) {
    const char *text = getenv("UNIT_SEED");
    return text ? strtoull(text, NULL, 10) : 1;
}

static inline unsigned random_below(uint64_t *state, unsigned limit) {
    return (unsigned)(random_next(state) % limit);
}
