/* glibc caches only 40 MiB of stacks, and mapping one costs more than all the rest of starting a
 * thread, so they are pooled.
 *
 * A guard is a mapping of its own, as it is natively, until there are so many threads that
 * vm.max_map_count would soon limit them. From then on it is a marker in the page table, where the
 * kernel has those, so that neighbouring stacks merge. Markers are kept for that case because gcore
 * leaves out the rest of a mapping from the first one on. */
#include "interpose/memory/stacks.h"

#include "interpose/call/call.h"
#include "runtime/base/pool.h"

#include <sys/mman.h>

enum {
    GUARD_INSTALL = 102,
    GUARD_REMOVE = 103,
    GS_WITHOUT_MARKERS = 12000,
    BUCKET_BITS = 16,
    SIZES = 8,
    MOST_WARM = 512, /* further pooled stacks give their pages back */
    MOST_AT_ONCE = 64,
    GS_PER_SPARE = 256,
    READ_WRITE = PROT_READ | PROT_WRITE,
    TRIM_BATCH = 512,
};

struct stack {
    struct stack *next_by_start, *next_free;
    uintptr_t start, thread_pointer;
    size_t size;
    bool guarded, by_marker, warm;
};

/* Neighbours, which one call can release, with one flush of the TLBs. */
struct run {
    struct stack *stacks;
    uintptr_t start, end;
    unsigned count;
};

static struct {
    struct lock lock;
    struct pool records;
    struct stack **by_start;
    struct shelf {
        size_t size;
        struct stack *free;
        size_t count, unwanted; /* the least that `count` has been since the last trim */
    } shelves[SIZES];
    unsigned warm;
    struct run cooling; /* about to give their pages back */
} stacks PER_PROCESS;

static struct stack **place_of(uintptr_t start) {
    struct stack **place = &stacks.by_start[start * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
    while (*place && (*place)->start != start) place = &(*place)->next_by_start;
    return place;
}

static struct stack *find(uintptr_t start) { return stacks.by_start ? *place_of(start) : NULL; }

static void enlist(struct stack *stack) {
    stack->next_by_start = NULL;
    *place_of(stack->start) = stack;
}

static void unlist(struct stack *stack) { *place_of(stack->start) = stack->next_by_start; }

static void forget(struct stack *stack) {
    unlist(stack);
    pool_give(&stacks.records, stack);
}

static struct shelf *shelf_for(size_t size) {
    struct shelf *empty = NULL;
    for (struct shelf *shelf = stacks.shelves; shelf < stacks.shelves + SIZES; shelf++) {
        if (shelf->size == size) return shelf;
        if (!empty && !shelf->count) empty = shelf;
    }
    if (empty) empty->size = size;
    return empty;
}

static struct stack *take(struct shelf *shelf) {
    struct stack *stack = shelf ? shelf->free : NULL;
    if (!stack) return NULL;
    shelf->free = stack->next_free;
    shelf->count--;
    shelf->unwanted = MIN(shelf->unwanted, shelf->count);
    stacks.warm -= stack->warm;
    return stack;
}

static bool shelve(struct stack *stack) {
    struct shelf *shelf = shelf_for(stack->size);
    if (!shelf) return false;
    stack->next_free = shelf->free;
    shelf->free = stack;
    shelf->count++;
    stacks.warm += stack->warm;
    return true;
}

static struct stack *record(uintptr_t start, size_t size) {
    if (!stacks.by_start) stacks.by_start = pages_map(sizeof(struct stack *) << BUCKET_BITS);
    struct stack *stale = find(start);
    if (stale) forget(stale);
    struct stack *stack = stacks.by_start ? pool_take(&stacks.records, sizeof *stack) : NULL;
    if (!stack) return NULL;
    *stack = (struct stack){.start = start, .size = size};
    enlist(stack);
    return stack;
}

/* A process that has many stacks will want more, so it gets several. The highest is used first, as
 * the kernel would have placed them. */
static struct stack *map_new(size_t size) {
    size_t count = MIN(1 + gs_count() / GS_PER_SPARE, MOST_AT_ONCE), step = ROUND_UP(size, PAGE);
    char *start = size < (size_t)1 << 32 ? pages_map_for_program(count * step) : NULL;
    if (!start && !(start = pages_map_for_program((count = 1) * size))) return NULL;
    lock(&stacks.lock);
    struct stack *stack = NULL;
    for (; count > 0; count--, start += step) {
        stack = record((uintptr_t)start, size);
        if (stack && (count == 1 || shelve(stack))) continue;
        if (stack) forget(stack);
        pages_unmap(start, size);
    }
    unlock(&stacks.lock);
    return stack;
}

bool stack_map(struct thread *t, long *result) {
    const uint64_t *a = arguments_of(t);
    if (a[0] || (int)a[2] != PROT_NONE || (int)a[3] != (MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK) ||
        !thread_creation().start_routine)
        return false;
    lock(&stacks.lock);
    struct stack *stack = take(shelf_for(a[1]));
    unlock(&stacks.lock);
    if (!stack) stack = map_new(a[1]);
    if (!stack) return false;
    /* glibc expects zeros in the thread's descriptor, which lies above its thread pointer. */
    if (stack->warm)
        memset((void *)stack->thread_pointer, 0,
               stack->start + stack->size - stack->thread_pointer);
    stack->thread_pointer = 0;
    t->fresh_stack = stack;
    *result = (long)stack->start;
    return true;
}

static long install_guard(struct stack *stack) {
    bool is_crowded = gs_count() > GS_WITHOUT_MARKERS;
    long result = is_crowded ? -ENOMEM : sys(SYS_mprotect, stack->start, PAGE, PROT_NONE);
    stack->by_marker = result != 0 && sys(SYS_madvise, stack->start, PAGE, GUARD_INSTALL) == 0;
    if (stack->by_marker)
        result = 0;
    else if (is_crowded)
        result = sys(SYS_mprotect, stack->start, PAGE, PROT_NONE);
    stack->guarded = result == 0;
    return result;
}

/* From here on it is an ordinary mapping, with an ordinary guard. */
static void disown(struct stack *stack, size_t inaccessible) {
    sys(SYS_mprotect, stack->start, inaccessible, PROT_NONE);
    if (stack->by_marker) sys(SYS_madvise, stack->start, PAGE, GUARD_REMOVE);
    forget(stack);
}

bool stack_protect(struct thread *t, long *result) {
    const uint64_t *a = arguments_of(t);
    struct stack *fresh = t->fresh_stack;
    bool opens = fresh && a[0] + a[1] == fresh->start + fresh->size && a[0] > fresh->start;
    if (opens && a[0] == fresh->start + PAGE && (int)a[2] == READ_WRITE) {
        *result = fresh->guarded ? 0 : install_guard(fresh);
        return true;
    }
    if (!stacks.by_start) return false;
    /* A wider guard, a narrower one, or an executable stack. */
    lock(&stacks.lock);
    struct stack *stack = opens ? fresh : find(a[0]) ?: find(a[0] - PAGE);
    if (stack) disown(stack, opens ? a[0] - stack->start : PAGE);
    unlock(&stacks.lock);
    if (stack == fresh) t->fresh_stack = NULL;
    return false;
}

bool stack_refuses_advice(struct thread *t) {
    return (int)arguments_of(t)[2] == GUARD_INSTALL && is_in_glibc(registers_pc(registers_of(t))) &&
           thread_creation().start_routine;
}

void stack_in_use(struct thread *creator, uintptr_t thread_pointer) {
    struct stack *stack = creator->fresh_stack;
    if (stack && thread_pointer - stack->start < stack->size)
        stack->thread_pointer = thread_pointer;
    creator->fresh_stack = NULL;
}

/* False unless the run is empty, or the stack lies next to it and there is room. */
static bool run_add(struct run *run, struct stack *stack) {
    uintptr_t end = stack->start + ROUND_UP(stack->size, PAGE);
    if (!run->count) run->start = run->end = stack->start;
    if (run->count == MOST_AT_ONCE || (stack->start != run->end && end != run->start)) return false;
    run->start = MIN(run->start, stack->start);
    run->end = MAX(run->end, end);
    stack->next_free = run->stacks;
    run->stacks = stack;
    run->count++;
    return true;
}

/* These two release the lock meanwhile. */
static void run_cool(struct run run) {
    if (!run.count) return;
    unlock(&stacks.lock);
    bool is_zeros = sys(SYS_madvise, run.start, run.end - run.start, MADV_DONTNEED) == 0;
    lock(&stacks.lock);
    for (struct stack *stack; (stack = run.stacks);) {
        run.stacks = stack->next_free;
        stack->warm = !is_zeros && stack->thread_pointer;
        if (shelve(stack)) continue;
        pages_unmap((void *)stack->start, stack->size);
        forget(stack);
    }
}

/* Unmapping from the middle of merged stacks can meet vm.max_map_count. Those stay pooled, and go
 * once their neighbours have. Until then they cannot be found, since the addresses may be reused.
 */
static bool run_unmap(struct run run) {
    for (struct stack *stack = run.stacks; stack; stack = stack->next_free) unlist(stack);
    unlock(&stacks.lock);
    bool is_gone = sys(SYS_munmap, run.start, run.end - run.start) == 0;
    lock(&stacks.lock);
    for (struct stack *stack = run.stacks, *next; stack; stack = next) {
        next = stack->next_free;
        if (is_gone)
            pool_give(&stacks.records, stack);
        else
            enlist(stack);
    }
    return is_gone;
}

static struct run take_cooling(void) {
    struct run run = stacks.cooling;
    stacks.cooling = (struct run){0};
    return run;
}

static bool put_back(struct stack *stack) {
    if ((stack->warm = stacks.warm < MOST_WARM)) return shelve(stack);
    if (run_add(&stacks.cooling, stack)) return true;
    struct run earlier = take_cooling();
    run_add(&stacks.cooling, stack);
    run_cool(earlier);
    return true;
}

bool stack_unmap(uintptr_t start, size_t size) {
    if (!stacks.by_start) return false;
    lock(&stacks.lock);
    struct stack *stack = find(start);
    bool pooled = stack && stack->size == size && stack->thread_pointer && put_back(stack);
    if (stack && !pooled) forget(stack);
    unlock(&stacks.lock);
    struct thread *t = thread_of(m_self()->current);
    if (t->fresh_stack == stack) t->fresh_stack = NULL;
    return pooled;
}

static void trim_shelf(struct shelf *shelf, size_t count) {
    struct stack *kept = NULL;
    while (count > 0 && shelf->free) {
        struct run run = {0};
        for (struct stack *stack; count > 0 && (stack = take(shelf)); count--) {
            if (run_add(&run, stack)) continue;
            shelve(stack);
            break;
        }
        if (run_unmap(run)) continue;
        for (struct stack *stack; (stack = run.stacks); kept = stack) {
            run.stacks = stack->next_free;
            stack->next_free = kept;
        }
    }
    for (struct stack *stack = kept; stack; stack = kept) {
        kept = stack->next_free;
        if (!shelve(stack)) forget(stack);
    }
}

bool stacks_trim(bool all) {
    bool some_remain = false;
    lock(&stacks.lock);
    run_cool(take_cooling());
    for (struct shelf *shelf = stacks.shelves; shelf < stacks.shelves + SIZES; shelf++) {
        /* sysmon must not be away for long. */
        trim_shelf(shelf, all ? shelf->count : MIN(shelf->unwanted, TRIM_BATCH + shelf->count / 2));
        shelf->unwanted = shelf->count;
        some_remain |= shelf->count > 0;
    }
    unlock(&stacks.lock);
    return some_remain;
}
