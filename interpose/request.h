/* What barrow's own wrappers ask of the scheduler. A request passes through the gate like a system
 * call. The first numbers are those of enum barrow_request. */
#pragma once
#include "barrow.h"

enum request {
    /* Bracket one foreign call, and nest. `pointer` is the function's own int16_t, zero at first,
     * in which the scheduler remembers whether its calls have been sleeping. */
    REQUEST_FOREIGN_ENTER = 64,
    REQUEST_FOREIGN_LEAVE,

    REQUEST_SHOW_COROUTINES, /* `pointer` is the G's first waiting struct barrow_coroutine */
    REQUEST_LOG,             /* `pointer` is a line of `number` bytes */
    REQUEST_HOLD_KERNEL_TID, /* locks the G, and nests; returns its M's tid */
    REQUEST_DROP_KERNEL_TID, /* returns the tid that the G is known by from now on */
};
