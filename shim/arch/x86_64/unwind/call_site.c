#include "shim/arch/call_site.h"

#include "interpose/arch/program.h"
#include "runtime/base/text.h"
#include "shim/arch/patch.h"
#include "shim/arch/x86_64/unwind/unwind.h"
#include "shim/code/code.h"

enum { MOST_FRAMES = 64, LONGEST_PATH = 512, KEPT_SHAPES = 1024 };

static bool is_plumbing(const struct module *module, uintptr_t address) {
    return is_in_glibc(address) || module->header == loader_facts.vdso_header ||
           range_has(module->code, (uintptr_t)call_site_describe);
}

/* An address within the calling instruction, so that addr2line names the call's own line. */
static uintptr_t find_caller(const struct barrow_registers *from) {
    uintptr_t pc = patch_program_pc(from->rip);
    uint64_t registers[UNWIND_REGISTERS] = {from->rax, from->rdx, from->rcx, from->rbx, from->rsi,
                                            from->rdi, from->rbp, from->rsp, from->r8,  from->r9,
                                            from->r10, from->r11, from->r12, from->r13, from->r14,
                                            from->r15, pc};
    for (int depth = 0; depth < MOST_FRAMES; depth++) {
        uintptr_t address = registers[UNWIND_PC] - 1;
        struct module module;
        struct frame_entry entry;
        if (!module_search(address, &module) || !is_plumbing(&module, address)) return address;
        if (!eh_frame_find(module.eh_frame_header, address, &entry) ||
            !unwind_step(&entry, address, registers))
            break;
    }
    return pc - 1;
}

static const char *file_name(const struct module *module, char path[LONGEST_PATH]) {
    long length = program_copy_string(path, module->name, LONGEST_PATH - 1);
    if (length == 0)
        length = program_copy_string(path, (uintptr_t)*loader_facts.program_name, LONGEST_PATH - 1);
    if (length <= 0) return "?";
    path[length] = '\0';
    while (length && path[length - 1] != '/') length--;
    return path + length;
}

void call_site_describe(const struct barrow_registers *registers, char *text, size_t size) {
    if (!size) return;
    text[0] = '\0';
    struct text out = {text, size, 0};
    uintptr_t address = find_caller(registers);
    struct module module;
    char path[LONGEST_PATH];
    if (module_search(address, &module))
        text_add(&out, "%s+0x%lx", file_name(&module, path), address - module.bias);
    else
        text_add(&out, "0x%lx", address);
}

/* Reading unwind tables costs more than starting a thread, so each shape is kept, in one word with
 * the rest of its address. One that outlives its module can only give wrong callers. */
static struct frame_shape shape_at(uintptr_t address) {
    static _Atomic uint64_t shapes[KEPT_SHAPES];
    union {
        uint64_t word;
        struct frame_shape shape;
    } kept = {PEEK(shapes[address % KEPT_SHAPES])};
    uint64_t tag = address / KEPT_SHAPES << FRAME_SHAPE_BITS;
    if ((kept.word ^ tag) >> FRAME_SHAPE_BITS == 0) return kept.shape;

    struct module module;
    struct frame_entry entry;
    kept.word = 0;
    if (module_search(address, &module) && eh_frame_find(module.eh_frame_header, address, &entry))
        kept.shape = unwind_shape(&entry, address);
    STORE(shapes[address % KEPT_SHAPES], tag | kept.word % (1 << FRAME_SHAPE_BITS));
    return kept.shape;
}

void call_site_find_callers(uintptr_t frame, uint64_t *callers, size_t most) {
    struct frame_shape shape = {.size = frame ? 2 : 0, .from_rbp = true, .rbp_slot = 2};
    uint64_t rsp = 0, rbp = frame, word = sizeof(uint64_t);
    size_t count = 0;
    while (shape.size) {
        rsp = (shape.from_rbp ? rbp : rsp) + shape.size * word;
        if (shape.rbp_slot && !copy_in(&rbp, rsp - shape.rbp_slot * word, word)) break;
        if (!copy_in(&callers[count], rsp - word, word) || ++count == most) break;
        shape = shape_at(callers[count - 1] - 1);
    }
    while (count < most) callers[count++] = 0;
}
