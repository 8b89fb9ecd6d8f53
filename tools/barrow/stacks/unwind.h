/* From registers to return addresses, with libunwind and the .eh_frame in the target's memory. */
#pragma once
#include "stacks/view.h"

/* Equal traces are the same pointer. */
struct trace {
    size_t depth;
    const uint64_t *addresses; /* innermost first; each is within the instruction of interest */
    const uint64_t *heights;   /* how far above the thread's rsp each frame's was */
    bool in_coroutine;         /* the last is where makecontext's function returns to */
    bool complete;             /* it reaches the stack's end, or generated code */
    bool truncated;            /* or it is too deep, and only the innermost part is here */
};

const struct trace *unwind(struct view *view);
const struct trace *trace_empty(void);
/* The function that holds the address, by its unwind table; or zeros. */
struct code_range unwind_function_at(const struct modules *modules, uint64_t address);
