#include "shim/code/address_map.h"

#include "runtime/base/pool.h"

enum { FIRST_SLOTS = 128 };

struct address_slot {
    _Atomic uintptr_t address; /* written after `value` */
    void *_Atomic value;
};

struct address_table {
    size_t size; /* a power of two, and at least twice the count */
    struct address_slot slots[];
};

/* The address's slot, or the empty one where it belongs. */
static struct address_slot *probe(struct address_table *table, uintptr_t address) {
    uint64_t seed = address;
    for (size_t i = random_next(&seed);; i++) {
        struct address_slot *slot = &table->slots[i & (table->size - 1)];
        uintptr_t found = slot->address;
        if (!found || found == address) return slot;
    }
}

static void fill(struct address_slot *slot, uintptr_t address, void *value) {
    slot->value = value;
    slot->address = address;
}

/* Readers may still be in the old table, so it stays. All the old ones are less than the new. */
static bool grow(struct address_map *map) {
    struct address_table *old = map->table;
    size_t size = old ? 2 * old->size : FIRST_SLOTS;
    struct address_table *table = pages_map(sizeof *table + size * sizeof *table->slots);
    if (!table) return false;
    table->size = size;
    for (size_t i = 0; old && i < old->size; i++) {
        uintptr_t address = old->slots[i].address;
        if (address) fill(probe(table, address), address, old->slots[i].value);
    }
    map->table = table;
    return true;
}

void *address_map_get(struct address_map *map, uintptr_t address) {
    struct address_table *table = map->table;
    if (!table || !address) return NULL;
    struct address_slot *slot = probe(table, address);
    return slot->address == address ? slot->value : NULL;
}

bool address_map_put(struct address_map *map, uintptr_t address, void *value) {
    ASSERT(address && value);
    if (!address_map_get(map, address)) {
        struct address_table *table = map->table;
        if ((!table || 2 * map->count == table->size) && !grow(map)) return false;
        map->count++;
    }
    fill(probe(map->table, address), address, value);
    return true;
}
