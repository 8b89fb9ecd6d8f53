/* Memory, without malloc. Every function returns NULL when there is none. */
#pragma once
#include "barrow_layout.h"
#include "runtime/base/lock.h"

/* Zeroed pages, which cost nothing until they are touched. They lie far from where the kernel puts
 * mappings, since a program may count on a range that it has unmapped staying empty. */
void *pages_map(size_t size);
void pages_unmap(void *pages, size_t size);

/* The same with mmap's flags, descriptor and result. */
long pages_map_as(size_t size, int flags, int fd);

/* Wherever the kernel likes, for a program that has asked for just that. */
void *pages_map_for_program(size_t size);

/* A program that has used up its address space still takes signals, waits and is preempted. What
 * barrow needs for that, every pool included, then comes from pages that were set aside. */
void pages_set_aside(void);
void *pages_map_vital(size_t size);

/* Items of one size. Their memory is never returned or put to another use, so a stale pointer
 * still points at an item. A new item is zeros; a reused one is as it was left, but for its first
 * word. The caller provides the locking. */
struct pool {
    void *free;
    char *fresh, *fresh_end;
    struct barrow_chunk *chunks;
};

void *pool_take(struct pool *pool, size_t size);
void pool_give(struct pool *pool, void *item);

/* Returns the memory after all. Only for a pool whose items nobody has heard of. */
void pool_destroy(struct pool *pool);

/* Any size, from any M. The memory is not zeroed, and is aligned to a cache line. */
void *memory_take(size_t size);
void memory_give(void *memory, size_t size);
