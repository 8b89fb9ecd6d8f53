/* From addresses to names, files and lines, with libdw. Equal frames and stacks are the same
 * pointer, even where the compiler has made several copies of one line. */
#pragma once
#include "stacks/frames.h"
#include "stacks/unwind.h"

const struct stack *symbols_of_trace(const struct modules *modules, const struct trace *trace);
/* At least one frame: the function, after those inlined into it there. */
const struct stack *symbols_of_address(const struct modules *modules, uint64_t address);
/* Adds the frames of a part of a trace. */
void symbols_add(struct frame_list *list, const struct modules *modules, const uint64_t *addresses,
                 size_t count);
/* The program's own innermost frames among a G's `created_by`. NULL if that is empty. */
const struct stack *symbols_of_creator(const struct modules *modules, const uint64_t *callers,
                                       size_t most);
/* The name of the variable at an address, or the address itself. */
const char *symbols_variable(const struct modules *modules, uint64_t address);
/* The address of a global symbol that the module defines, or 0. */
uint64_t symbols_find(const struct modules *modules, const struct module *module, const char *name);
