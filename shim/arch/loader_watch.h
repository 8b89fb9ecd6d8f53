/* News of dlopen and dlclose, taken where debuggers take it. Unlike a wrapper of dlopen, this comes
 * before a library's constructors, covers what libc loads, and leaves dlopen its true caller. */
#pragma once
#include <stdbool.h>

/* From now on `changed` runs, under the loader's lock, whenever the list of objects has changed.
 * Before glibc 2.41 new objects are then not yet relocated. False if a debugger has the place, or
 * the loader's code cannot be changed. */
bool loader_watch(void (*changed)(void));
