/* From registers to return addresses, with libunwind and the .eh_frame in the target's memory. */
#pragma once
#include "stacks/view.h"

/* Equal traces are the same pointer. */
struct trace {
    size_t depth;
    const uint64_t *addresses; /* innermost first; each is within the instruction of interest */
    bool in_coroutine;         /* the last is where makecontext's function returns to */
    bool complete;             /* it reaches the stack's end */
    bool truncated;            /* or it is too deep, and only the innermost part is here */
};

const struct trace *unwind(struct view *view);
const struct trace *trace_empty(void);
