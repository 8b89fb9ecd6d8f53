/* What barrow's own wrappers ask of the scheduler. A request passes through the gate like a system
 * call. The first numbers are those of enum barrow_request. */
#pragma once
#include "barrow.h"

enum { SYS_barrow_request = 0x3ba22000 }; /* the kernel has no such call */

enum request {
    /* Bracket one foreign call, and nest. `pointer` is the function's own int16_t, zero at first,
     * in which the scheduler remembers whether its calls have been sleeping. Entering adds `number`
     * to the count of foreign calls. */
    REQUEST_FOREIGN_ENTER = 64,
    REQUEST_FOREIGN_LEAVE,
    REQUEST_FOREIGN_COUNT, /* only adds `number` to that count */

    REQUEST_SHOW_COROUTINES, /* `pointer` is the G's first waiting struct barrow_coroutine */
    REQUEST_LOG,             /* `pointer` is a line of `number` bytes */

    /* Between these glibc takes the M's tid for the G's. The first adds a hold, which keeps the G
     * on that M, and the second drops `number` of them. */
    REQUEST_KERNEL_TID_BEGIN,
    REQUEST_KERNEL_TID_END,

    /* See tried_call.h. The second sleeps for `number` nanoseconds, or until the thread's bell is
     * no longer the value in `pointer`. */
    REQUEST_TRY_CALL,
    REQUEST_AWAIT_BELL,
};
