#include "stacks/view.h"

#include <string.h>

#define NO_PAGE UINT64_MAX

/* A saved frame pointer is within this much of rsp. */
enum { STACK_REACH = 8 << 20 };

void view_begin(struct view *view, const struct modules *modules,
                const struct barrow_registers *registers, bool partial) {
    view->modules = modules;
    view->registers = *registers;
    view->partial = partial;
    view->copy_size = view->read_count = 0;
    view->lacked_rbp = false;
    view->repeatable = true;
    for (size_t i = 0; i < VIEW_PAGES; i++) view->pages[i].address = NO_PAGE;
}

bool view_code(const struct modules *modules, uint64_t address, void *buffer, size_t size) {
    static struct map pages;
    const struct memory *memory = &modules->process->memory;
    const struct module *module = module_at(modules, address);
    if (module && module_is_off_limits(module)) return false;
    uint64_t offset = address % VIEW_PAGE_SIZE, start = address - offset;
    if (offset + size > VIEW_PAGE_SIZE) return memory->read(memory, address, buffer, size);
    char *page = map_find(&pages, &start, sizeof start);
    if (!page) {
        char bytes[VIEW_PAGE_SIZE];
        if (!memory->read(memory, start, bytes, sizeof bytes)) return false;
        page = memcpy(allocate(1, sizeof bytes), bytes, sizeof bytes);
        map_insert(&pages, &start, sizeof start)->value = page;
    }
    memcpy(buffer, page + offset, size);
    return true;
}

bool view_stack_word(struct view *view, uint64_t address, uint64_t *value) {
    const struct memory *memory = &view->modules->process->memory;
    uint64_t depth = address - view->registers.rsp;
    if (depth < view->copy_size && view->copy_size - depth >= sizeof *value) {
        memcpy(value, view->copy + depth, sizeof *value);
        return true;
    }
    if (address % sizeof *value) return memory->read(memory, address, value, sizeof *value);
    uint64_t offset = address % VIEW_PAGE_SIZE, start = address - offset;
    __auto_type page = &view->pages[start / VIEW_PAGE_SIZE % VIEW_PAGES];
    if (page->address != start) {
        page->address = memory->read(memory, start, page->bytes, VIEW_PAGE_SIZE) ? start : NO_PAGE;
        if (page->address == NO_PAGE) return false;
    }
    memcpy(value, page->bytes + offset, sizeof *value);
    return true;
}

static bool register_value(const struct view *view, uint64_t number, uint64_t *value) {
    const struct barrow_registers *r = &view->registers;
    const uint64_t values[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                               r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                               r->r12, r->r13, r->r14, r->r15, r->rip};
    if (number >= COUNT_OF(values)) return false;
    *value = values[number];
    return !view->partial || number == DWARF_RSP || number == DWARF_RIP ||
           (number == DWARF_RBP && r->rbp);
}

static bool note(struct view *view, bool known, bool is_register, uint64_t place, uint64_t value) {
    if (!known || view->read_count == VIEW_MOST_READS) {
        view->repeatable = false;
        return known;
    }
    uint64_t depth = value - view->registers.rsp;
    bool in_stack = depth < STACK_REACH && !modules_hold_code_at(view->modules, value);
    view->reads[view->read_count++] =
        (struct view_read){is_register, in_stack, place, in_stack ? depth : value};
    return true;
}

bool view_register(struct view *view, int number, uint64_t *value) {
    *value = 0;
    bool known = register_value(view, (uint64_t)number, value);
    if (!known && number == DWARF_RBP) view->lacked_rbp = true;
    return note(view, known, true, (uint64_t)number, *value);
}

bool view_word(struct view *view, uint64_t address, uint64_t *value) {
    *value = 0;
    uint64_t depth = address - view->registers.rsp;
    /* A coroutine's stack may lie in a module's own data. */
    const struct module *module = module_at(view->modules, address);
    if (module && module != module_at(view->modules, view->registers.rsp))
        return view_code(view->modules, address, value, sizeof *value);
    bool known = view_stack_word(view, address, value);
    return note(view, known, false, depth, *value);
}

bool view_agrees(struct view *view, const struct view_read *reads, size_t count) {
    uint64_t rsp = view->registers.rsp, value;
    for (const struct view_read *read = reads; read < reads + count; read++) {
        bool known = read->is_register ? register_value(view, read->place, &value)
                                       : view_stack_word(view, rsp + read->place, &value);
        if (!known || value != read->value + (read->points_into_stack ? rsp : 0)) return false;
    }
    return true;
}
