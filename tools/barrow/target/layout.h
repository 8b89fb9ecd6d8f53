/* The one reader of barrow_layout.h's structures. It sees the target only through `struct memory`,
 * so a fuzzer can stand in for it. Whatever the bytes, it ends, and what it hands on is in range:
 * enumerations are valid, counts fit their arrays, and strings are terminated. */
#pragma once
#include "barrow_layout.h"

#include <stdbool.h>
#include <stddef.h>

/* An address space or a file. A read gives all that was asked for, or fails. */
struct memory {
    bool (*read)(const struct memory *self, uint64_t address, void *buffer, size_t size);
};

extern const char *const wait_names[BARROW_WAIT_COUNT];

struct layout_header {
    uint64_t magic;
    uint32_t version;
    int32_t pid;
    uint64_t started_at, g_chunks;
};

enum layout_match { LAYOUT_OURS, LAYOUT_OTHER_VERSION, LAYOUT_DAMAGED };

enum layout_match layout_read_header(const struct memory *file, struct layout_header *header);
bool layout_read_summary(const struct memory *file, struct barrow_summary *summary);

/* The number of the next event that the process will record. */
uint64_t layout_next_event(const struct memory *file);
/* Copies whole events from number *next on, and advances it. Adds those overwritten to *lost. */
size_t layout_read_events(const struct memory *file, uint64_t *next, struct barrow_event *events,
                          size_t most, uint64_t *lost);

/* False if there is no live G at the address. */
bool layout_read_g(const struct memory *memory, uint64_t address, struct barrow_g *g);

/* Each visits what it can reach, and is false if the list is damaged. `budget` is how many more
 * records may be looked at, which bounds the work that a false count can cause. */
typedef void g_visitor(void *context, uint64_t address, const struct barrow_g *g);
bool layout_visit_gs(const struct memory *memory, uint64_t g_chunks, size_t *budget,
                     g_visitor *visit, void *context);
typedef void coroutine_visitor(void *context, const struct barrow_coroutine *coroutine,
                               const struct barrow_registers *registers);
bool layout_visit_coroutines(const struct memory *memory, uint64_t first, size_t *budget,
                             coroutine_visitor *visit, void *context);

enum { LAYOUT_RECORD_BUDGET = 1 << 23 };
