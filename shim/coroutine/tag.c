#include "shim/coroutine/tag.h"
#include "shim/arch/switch_entries.h"
#include <assert.h>
#include <dlfcn.h>
#include <stdlib.h>

static_assert(sizeof(struct tag) <= CONTEXT_SPARE_SIZE, "a tag must fit");

void *yield_real_start_context;

static uint32_t scramble(uintptr_t address) { return (address * 0x9e3779b97f4a7c15) >> 32 | 1; }

/* Learns where glibc makes a coroutine's function return to. barrow's own makecontext would wake
 * the scheduler. */
bool tag_start(void) {
    __typeof__(makecontext) *make = dlsym(RTLD_NEXT, "makecontext");
    if (!make) return false;

    void *stack[16];
    ucontext_t sample = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
    make(&sample, abort, 0);
    yield_real_start_context = *context_return_slot(&sample);
    return true;
}

struct tag *tag_write(ucontext_t *context, uintptr_t stack_pointer) {
    struct tag *tag = (struct tag *)context->uc_mcontext.CONTEXT_SPARE;
    *tag = (struct tag){.seal = scramble(stack_pointer), .place = scramble((uintptr_t)tag)};
    return tag;
}

const struct tag *tag_read(const ucontext_t *context) {
    const struct tag *tag = (const struct tag *)context->uc_mcontext.CONTEXT_SPARE;
    return tag->seal == scramble(context_stack_pointer(context)) ? tag : NULL;
}

bool tag_is_original(const struct tag *tag) { return tag->place == scramble((uintptr_t)tag); }

bool tag_claim_fresh(const ucontext_t *context, struct traits *traits) {
    uintptr_t low = (uintptr_t)context->uc_stack.ss_sp, pointer = context_stack_pointer(context);
    size_t size = context->uc_stack.ss_size;
    if (pointer - low >= size || size > UINT32_MAX) return false;

    void **return_address = context_return_slot(context);
    if (*return_address != yield_real_start_context && *return_address != yield_end_entry)
        return false;
    *return_address = yield_end_entry;
    *traits = (struct traits){.stack_low = low, .stack_size = size};
    return true;
}
