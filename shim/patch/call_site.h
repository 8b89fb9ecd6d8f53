#pragma once
#include "barrow_layout.h"

#include <stddef.h>

/* Names the program's code that made a call, as "module+0xoffset": the innermost frame that is
 * neither libc's nor barrow's. It runs behind the gate. */
void call_site_describe(const struct barrow_registers *registers, char *text, size_t size);
