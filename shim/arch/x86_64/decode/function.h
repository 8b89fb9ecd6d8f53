/* A function, decoded from its start: where instructions begin, and where control can arrive. */
#pragma once
#include "shim/arch/x86_64/decode/instruction.h"
#include "shim/code/code.h"

enum { MARK_START = 1, MARK_LANDING = 2, MARK_SYSCALL = 4 };
enum { MOST_NEIGHBOURS = 32 };

struct function {
    const struct module *module;
    uintptr_t start;
    size_t size;
    uint8_t *code, *marks; /* one for each byte */

    bool open; /* control may arrive at places that have no mark */
    size_t neighbour_count, neighbours_read;
    struct address_range neighbours[MOST_NEIGHBOURS]; /* the functions that it jumps to */
};

/* Decodes the function that holds the `syscall` at `address`, as it was before any patch. False if
 * there is none, or its instructions are in any doubt. Otherwise, release it afterwards. */
bool function_read(struct function *function, const struct module *module, uintptr_t address);
void function_release(struct function *function);

/* Also marks where its neighbours jump back in, as a function's cold part does. That takes time, so
 * it waits until it is needed. Returns whether every landing now has a mark. */
bool function_find_all_landings(struct function *function);

/* `offset` must be marked as a start. */
struct instruction function_instruction(const struct function *function, size_t offset);
