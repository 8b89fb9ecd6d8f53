/* A hash table from addresses, which any thread reads without a lock. The caller keeps writers
 * apart. Nothing is ever removed, and zeros are an empty table. */
#pragma once
#include "runtime/base/base.h"

struct address_map {
    struct address_table *_Atomic table;
    size_t count;
};

void *address_map_get(struct address_map *map, uintptr_t address);

/* Replaces any earlier value. False if there is no memory, which only a new address needs. */
bool address_map_put(struct address_map *map, uintptr_t address, void *value);
