/* From addresses to names, files and lines, with libdw. Equal frames and stacks are the same
 * pointer, even where the compiler has made several copies of one line. */
#pragma once
#include "stacks/unwind.h"

struct frame {
    const char *function; /* demangled, or "module+0x1234" */
    const char *file;     /* NULL without debug information */
    const char *module;
    int line;
    bool named;  /* whether `function` is a name */
    bool system; /* in libc or the like, or from a system header, as the C++ templates are */
    bool in_barrow;
    bool is_note; /* it names no function, but says something such as "<signal handler>" */
};

/* Innermost first, with a frame for each inlined call too. A run of barrow's own frames is one
 * frame, named for what the program called. */
struct stack {
    size_t depth;
    const struct frame *const *frames;
};

const struct stack *symbols_of_trace(const struct modules *modules, const struct trace *trace);
/* The program's own innermost frames among a G's `created_by`. NULL if that is empty. */
const struct stack *symbols_of_creator(const struct modules *modules, const uint64_t *callers,
                                       size_t most);
/* The name of the variable at an address, or the address itself. */
const char *symbols_variable(const struct modules *modules, uint64_t address);
