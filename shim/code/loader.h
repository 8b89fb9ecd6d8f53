/* Asks libc and the loader about modules. */
#pragma once
#include "shim/code/code.h"

/* Fills in loader_facts. It comes before the rest, and only its first call asks the loader. */
void loader_learn(void);

/* False unless `address` is in a module's read-only code. It takes no lock. */
bool loader_find_module(uintptr_t address, struct module *module);

/* Whether the loader has relocated and protected the module that holds the address. */
enum loader_answer { LOADER_NO, LOADER_YES, LOADER_CANNOT_TELL };
enum loader_answer loader_has_finished(const void *address);

/* All of the module that holds the address; empty if none does. It takes the loader's lock. */
struct address_range loader_range_of(const void *address);

/* Opens a library for barrow's own use: the copy in the folder `barrow` beside libbarrow.so, or
 * else the system's. It fails as dlopen does. */
void *loader_open_own(const char *soname);
