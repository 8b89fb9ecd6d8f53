/* One thread's registers and memory, as the unwinder sees them.
 *
 * The view notes what it is asked for. An unwinder's result depends on nothing else, so a thread
 * that would give the same answers has the same stack, and need not be unwound. Most threads of a
 * crowd do. */
#pragma once
#include "stacks/modules.h"

enum { VIEW_MOST_READS = 1024, VIEW_PAGE_SIZE = 4096, VIEW_PAGES = 4 };
enum { DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RIP = 16 };

struct view_read {
    bool is_register;
    bool points_into_stack; /* and `value` is then relative to rsp */
    uint64_t place;         /* a DWARF register number, or an offset from rsp */
    uint64_t value;
};

struct view {
    const struct modules *modules;
    struct barrow_registers registers;
    bool partial;     /* only rsp, rip, and rbp unless it is 0, are known */
    const char *copy; /* of the stack from rsp up, if the thread has run on since */
    size_t copy_size;

    bool lacked_rbp;
    struct view_read reads[VIEW_MOST_READS];
    size_t read_count;
    bool repeatable; /* whether `reads` is the whole story */
    struct {
        uint64_t address;
        char bytes[VIEW_PAGE_SIZE];
    } pages[VIEW_PAGES];
};

void view_begin(struct view *view, const struct modules *modules,
                const struct barrow_registers *registers, bool partial);
bool view_register(struct view *view, int number, uint64_t *value);
bool view_word(struct view *view, uint64_t address, uint64_t *value);
/* The same, but not noted, for those who read the stack after the unwinder. */
bool view_stack_word(struct view *view, uint64_t address, uint64_t *value);
/* Code and constants, which are the same for every thread. */
bool view_code(const struct modules *modules, uint64_t address, void *buffer, size_t size);

/* Whether the view would answer all these in the same way. */
bool view_agrees(struct view *view, const struct view_read *reads, size_t count);
