/* A hash table from any bytes to a pointer. Zeroed, it is empty. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    struct map_entry *next;
    void *value;
    uint64_t hash;
    size_t size;
    _Alignas(8) char key[];
};

struct map {
    struct map_entry **buckets;
    size_t bucket_count, count;
};

/* A new entry's value is NULL. Entries never move. */
struct map_entry *map_insert(struct map *map, const void *key, size_t size);
void *map_find(const struct map *map, const void *key, size_t size);
/* Frees the entries, but not their values. */
void map_clear(struct map *map);
