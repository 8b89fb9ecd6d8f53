/* Finding a module's file and its separate debug file, in the target's root and then in ours. */
#pragma once
#include "stacks/modules.h"

#include <elfutils/libdwfl.h>

/* NULL if the module is, or if its file cannot be read. */
Dwfl_Module *debug_file_of(const struct modules *modules, const struct module *module);
