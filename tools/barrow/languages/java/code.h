/* The code that HotSpot has generated, and the methods and lines that it stands for. */
#pragma once
#include "languages/java/layout.h"
#include "stacks/frames.h"

/* A place in a method. */
struct java_call {
    const struct frame *shown;
    uint64_t class;
    bool is_hidden; /* generated glue, which Java's own stack traces leave out */
};

/* A place in a compiled method or in a stub. */
struct java_code {
    uint64_t frame_size; /* with the return address; 0 if it makes no frame */
    /* If the compiled code was discarded under a frame, that returns to a handler instead, and its
     * true return address is saved this far above its sp. */
    bool is_deoptimized;
    uint64_t saved_pc;
    const struct java_call **calls; /* the innermost inlined one first; a stub has none */
    size_t count;
};

struct code_range java_code_range(const struct java_layout *layout);
bool java_is_interpreter(const struct java_layout *layout, uint64_t pc);
/* Each gives NULL if there is none there. `bytecode` is the address of an instruction. */
const struct java_call *java_interpreted_call(const struct java_layout *layout, uint64_t method,
                                              uint64_t bytecode);
const struct java_code *java_code_at(const struct java_layout *layout, uint64_t pc);
bool java_method_holds(const struct java_layout *layout, uint64_t method, uint64_t bytecode);
