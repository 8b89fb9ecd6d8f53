#pragma once
#include "barrow_layout.h"

#include <stddef.h>

/* Names the program's code that made a call, as "module+0xoffset": the innermost frame that is
 * neither libc's nor barrow's. It runs behind the gate. */
void call_site_describe(const struct barrow_registers *registers, char *text, size_t size);

/* Return addresses, innermost first, from that of the function whose frame pointer is `frame`. The
 * rest of `callers` is zeroed. Quick enough for every new thread; it runs behind the gate. */
void call_site_find_callers(uintptr_t frame, uint64_t *callers, size_t most);
