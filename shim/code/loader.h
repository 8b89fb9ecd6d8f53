/* Asks libc and the loader about modules. */
#pragma once
#include "shim/code/code.h"

/* Fills in loader_facts. It also runs as a constructor, but barrow may wake up before that. */
void loader_learn(void);

/* False unless `address` is in a module's read-only code. It takes no lock. */
bool loader_find_module(uintptr_t address, struct module *module);
