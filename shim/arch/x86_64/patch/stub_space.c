#include "shim/arch/x86_64/patch/stub_space.h"

#include "runtime/base/pool.h"
#include "shim/arch/x86_64/patch/stub.h"

#include <sys/mman.h>

enum {
    /* Room for all that most programs need, taken before their stacks fill the neighbourhood. */
    ARENA_SIZE = 256 << 10,
    /* Less than a jump's reach, which leaves some for the data that a stub refers to. */
    REACH = 3 << 29,
    LOWEST_ADDRESS = 1 << 20, /* a null pointer must fault, whatever its offset */
    SEARCH_STEP = 16 << 20,
};

struct arena {
    struct arena *next;
    uintptr_t fresh, end;
};

static struct arena *arenas; /* those that have room */
static struct pool arena_pool;

static bool in_reach(uintptr_t address, uintptr_t near) {
    return MAX(address, near) - MIN(address, near) < REACH;
}

/* At that place if it is free; or for 0, where the kernel likes. */
static uintptr_t try_mapping(uintptr_t hint, uintptr_t near) {
    long start =
        sys(SYS_mmap, hint, ARENA_SIZE, PROT_READ | PROT_EXEC,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (hint ? MAP_FIXED_NOREPLACE : 0), -1);
    if (sys_failed(start)) return 0;
    if (in_reach(start, near)) return start;
    sys(SYS_munmap, start, ARENA_SIZE);
    return 0;
}

/* The kernel's choice may be a range that the program has just unmapped, so it is asked only for
 * libraries, whose room is taken as barrow wakes or as they are mapped. Otherwise below comes
 * first, and above is searched from afar, since the heap grows up from a program. */
static uintptr_t map_near(uintptr_t near) {
    uintptr_t base = near / ARENA_SIZE * ARENA_SIZE;
    bool is_library = near >= OWN_ADDRESSES_END || !arenas;
    uintptr_t start = is_library ? try_mapping(0, near) : 0;
    for (uintptr_t down = ARENA_SIZE; !start && down < REACH && down + LOWEST_ADDRESS <= base;
         down += MIN(down, SEARCH_STEP))
        start = try_mapping(base - down, near);
    if (!start && near < REACH) start = try_mapping(LOWEST_ADDRESS, near);
    for (uintptr_t up = REACH - SEARCH_STEP; !start && up; up -= SEARCH_STEP)
        start = try_mapping(base + up, near);
    return start;
}

static struct arena *new_arena(uintptr_t near) {
    struct arena *arena = pool_take(&arena_pool, sizeof *arena);
    if (!arena) return NULL;
    uintptr_t start = map_near(near);
    if (!start) {
        pool_give(&arena_pool, arena);
        return NULL;
    }
    *arena = (struct arena){.fresh = start, .end = start + ARENA_SIZE};
    return arena;
}

static struct arena **arena_near(uintptr_t near) {
    struct arena **link = &arenas;
    while (*link && !in_reach((*link)->fresh, near)) link = &(*link)->next;
    if (!*link) *link = new_arena(near);
    return link;
}

void stub_space_prepare(uintptr_t near) { arena_near(near); }

uintptr_t stub_space_take(uintptr_t near) {
    struct arena **link = arena_near(near), *arena = *link;
    if (!arena) return 0;

    uintptr_t stub = arena->fresh;
    arena->fresh += STUB_SIZE;
    if (arena->fresh == arena->end) {
        *link = arena->next;
        pool_give(&arena_pool, arena);
    }
    return stub;
}
