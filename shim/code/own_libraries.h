/* The libraries that barrow has loaded for itself. Their calls are never wrapped. */
#pragma once
#include <stddef.h>

/* `address` is anywhere in the library. */
void own_library_add(const void *address);

/* Such an address, counting from 0, where 0 is barrow; NULL past the last. */
const void *own_library(size_t index);
