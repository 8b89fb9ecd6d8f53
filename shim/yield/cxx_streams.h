/* C++'s streams call read and write by name, but must block as stdio does: a second coroutine would
 * find their buffer half written, and write it again. */
#pragma once
#include <stdbool.h>

void cxx_streams_find(void);

/* Whether this code is part of the shared C++ library that the program started with. */
bool cxx_streams_hold(const void *code);
