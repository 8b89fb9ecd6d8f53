#include "runtime/base/pool.h"

#include <sys/mman.h>

enum { CHUNK_SIZE = 256 << 10, SPARE_SIZE = 3 << 20, SMALLEST_SHIFT = 6, LARGEST_SHIFT = 16 };

enum { PRIVATE_MEMORY = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, MOST_TRIES = 8 };

static _Atomic uintptr_t next_address;

static uintptr_t random_address(void) {
    uint64_t seed = cpu_ticks() ^ (uintptr_t)&next_address ^ (uintptr_t)&seed << 16;
    uintptr_t pages = (OWN_ADDRESSES_END - OWN_ADDRESSES_BEGIN) / PAGE;
    return OWN_ADDRESSES_BEGIN + random_next(&seed) % pages * PAGE;
}

long pages_map_as(size_t size, int flags, int fd) {
    size = ROUND_UP(size, PAGE);
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        uintptr_t at = atomic_fetch_add(&next_address, size);
        if (at >= OWN_ADDRESSES_BEGIN && at + size <= OWN_ADDRESSES_END) {
            long pages =
                sys(SYS_mmap, at, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED_NOREPLACE, fd);
            if (pages != -EEXIST) return pages;
        }
        next_address = random_address();
    }
    return sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, flags, fd);
}

void *pages_map(size_t size) {
    long pages = pages_map_as(size, PRIVATE_MEMORY, -1);
    return sys_failed(pages) ? NULL : (void *)pages;
}

void *pages_map_for_program(size_t size) {
    long pages = sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, PRIVATE_MEMORY, -1);
    return sys_failed(pages) ? NULL : (void *)pages;
}

void pages_unmap(void *pages, size_t size) { sys(SYS_munmap, pages, size); }

/* A fork child inherits what is left. */
static struct {
    char *start;
    _Atomic size_t used;
} spare;

void pages_set_aside(void) {
    if (!spare.start) spare.start = pages_map(SPARE_SIZE);
}

void *pages_map_vital(size_t size) {
    void *pages = pages_map(size);
    if (pages || !spare.start) return pages;
    size_t at = atomic_fetch_add(&spare.used, ROUND_UP(size, PAGE));
    return at + size <= SPARE_SIZE ? spare.start + at : NULL;
}

static bool pool_grow(struct pool *pool, size_t size) {
    struct barrow_chunk *chunk = pages_map_vital(CHUNK_SIZE);
    if (!chunk) return false;
    *chunk = (struct barrow_chunk){.next = (uintptr_t)pool->chunks,
                                   .first = CACHE_LINE,
                                   .stride = (uint32_t)size,
                                   .count = (uint32_t)((CHUNK_SIZE - CACHE_LINE) / size)};
    pool->chunks = chunk;
    pool->fresh = (char *)chunk + chunk->first;
    pool->fresh_end = pool->fresh + chunk->count * size;
    return true;
}

void *pool_take(struct pool *pool, size_t size) {
    void *item = pool->free;
    if (item) {
        pool->free = *(void **)item;
        return item;
    }
    size = ROUND_UP(size, CACHE_LINE);
    if (pool->fresh == pool->fresh_end && !pool_grow(pool, size)) return NULL;
    item = pool->fresh;
    pool->fresh += size;
    return item;
}

void pool_give(struct pool *pool, void *item) {
    *(void **)item = pool->free;
    pool->free = item;
}

void pool_destroy(struct pool *pool) {
    for (struct barrow_chunk *chunk = pool->chunks, *next; chunk; chunk = next) {
        next = (struct barrow_chunk *)chunk->next;
        pages_unmap(chunk, CHUNK_SIZE);
    }
    *pool = (struct pool){0};
}

static struct size_class {
    _Alignas(CACHE_LINE) struct lock lock;
    struct pool pool;
} classes[LARGEST_SHIFT + 1] PER_PROCESS;

static unsigned shift_for(size_t size) {
    return size <= 1 << SMALLEST_SHIFT ? SMALLEST_SHIFT : 64 - (unsigned)__builtin_clzl(size - 1);
}

void *memory_take(size_t size) {
    unsigned shift = shift_for(size);
    if (shift > LARGEST_SHIFT) return pages_map(size);
    lock(&classes[shift].lock);
    void *memory = pool_take(&classes[shift].pool, (size_t)1 << shift);
    unlock(&classes[shift].lock);
    return memory;
}

void memory_give(void *memory, size_t size) {
    unsigned shift = shift_for(size);
    if (shift > LARGEST_SHIFT) {
        pages_unmap(memory, size);
        return;
    }
    lock(&classes[shift].lock);
    pool_give(&classes[shift].pool, memory);
    unlock(&classes[shift].lock);
}
