#include "interpose/table.h"

#include "interpose/file/file.h"
#include "interpose/futex/futex.h"
#include "interpose/io/io.h"
#include "interpose/memory/memory.h"
#include "interpose/process/process.h"
#include "interpose/state/state.h"
#include "interpose/task/request.h"
#include "runtime/wait/bound.h"

/* Filled by code, since pointers would be relocated in every process that loads the library. */
static struct call_kind kinds[CALL_COUNT];

COLD void call_kinds_start(void) {
#define CALL(name, ...) kinds[SYS_##name] = (struct call_kind){.handler = __VA_ARGS__};
#include "interpose/calls.def"
#undef CALL
    for (int number = 0; number < CALL_COUNT; number++)
        plain_calls[number] = kinds[number].is_plain;
}

static const char names[CALL_COUNT][24] = {
#define CALL(name, ...) [SYS_##name] = #name,
#include "interpose/calls.def" /* NOLINT(readability-duplicate-include) */
#undef CALL
};

INLINE const struct call_kind *call_kind_find(const struct thread *t) {
    static const struct call_kind unknown = {.handler = call_may_wait};
    static const struct call_kind request = {.handler = call_request};
    unsigned long number = (unsigned long)number_of(t);
    if (LIKELY(number < CALL_COUNT && kinds[number].handler)) return &kinds[number];
    return number == SYS_barrow_request ? &request : &unknown;
}

const char *call_name(long number) {
    if (number == SYS_barrow_request) return "a foreign call";
    return (unsigned long)number < CALL_COUNT && names[number][0] ? names[number] : "a system call";
}
