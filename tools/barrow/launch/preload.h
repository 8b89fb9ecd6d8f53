/* Finding libbarrow.so, and naming it in the environment. */
#pragma once
#include <stdbool.h>

/* The real path of this command, or NULL. */
const char *preload_own_path(void);
/* Beside this command, or in the library folder of its tree, wherever that has moved. Or NULL. */
const char *preload_find_library(void);
/* Keeps what LD_PRELOAD has already. Gives NULL, or the cause and the remedy. */
const char *preload_add_library(void);

/* Adds an item to a variable that holds a list with colons. */
void environment_list_add(const char *variable, const char *item, bool at_front);
