#include "base/map.h"

#include "base/base.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static struct map_entry *entry_of(const struct map *map, const void *key, size_t size,
                                  uint64_t hash) {
    struct map_entry *entry = map->count ? map->buckets[hash % map->bucket_count] : NULL;
    while (entry && (entry->hash != hash || entry->size != size || memcmp(entry->key, key, size)))
        entry = entry->next;
    return entry;
}

static void link_entry(struct map *map, struct map_entry *entry) {
    struct map_entry **bucket = &map->buckets[entry->hash % map->bucket_count];
    entry->next = *bucket;
    *bucket = entry;
}

static void widen(struct map *map) {
    struct map old = *map;
    map->bucket_count = 4 * old.bucket_count + 61;
    map->buckets = allocate(map->bucket_count, sizeof(struct map_entry *));
    for (size_t i = 0; i < old.bucket_count; i++)
        for (struct map_entry *entry = old.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(map, entry);
        }
    free(old.buckets);
}

struct map_entry *map_insert(struct map *map, const void *key, size_t size) {
    uint64_t hash = crc32_z(0, key, size);
    struct map_entry *entry = entry_of(map, key, size, hash);
    if (entry) return entry;
    if (map->count++ == map->bucket_count) widen(map);
    entry = allocate(1, sizeof *entry + size);
    entry->hash = hash;
    entry->size = size;
    memcpy(entry->key, key, size);
    link_entry(map, entry);
    return entry;
}

void *map_find(const struct map *map, const void *key, size_t size) {
    struct map_entry *entry = entry_of(map, key, size, crc32_z(0, key, size));
    return entry ? entry->value : NULL;
}

void map_clear(struct map *map) {
    for (size_t i = 0; i < map->bucket_count; i++)
        for (struct map_entry *entry = map->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            free(entry);
        }
    free(map->buckets);
    *map = (struct map){0};
}
