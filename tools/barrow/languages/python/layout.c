#include "languages/python/layout.h"

#include "base/text.h"
#include "languages/peek.h"
#include "stacks/symbols.h"

// clang-format off
static const struct python_layout layouts[] = {
    {.minor = 9, .runtime = {32, 352}, .interpreter = {0, 8, 856, 0},
     .thread = {.frame = 24, .pthread = 176},
     .frame = {.previous = 24, .code = 32, .globals = 48, .instruction = 104, .locals = 360,
               .value_stack = 64, .block_count = 112, .blocks = 120},
     .code = {.file = 104, .name = 112, .first_line = 40, .lines = 120, .stack_size = 32},
     .ascii_text = 48, .other_text = 72},
    {.minor = 10, .runtime = {32, 352}, .interpreter = {0, 8, 856, 0},
     .thread = {.frame = 24, .cframe = 48, .pthread = 176}, .cframe = {.previous = 8},
     .frame = {.previous = 24, .code = 32, .globals = 48, .instruction = 96, .locals = 352,
               .value_stack = 64, .block_count = 104, .blocks = 112},
     .code = {.file = 104, .name = 112, .first_line = 40, .lines = 120, .stack_size = 32},
     .ascii_text = 48, .other_text = 72},
    {.minor = 11, .runtime = {40, 360}, .interpreter = {0, 16, 888, 0},
     .thread = {.cframe = 56, .pthread = 152, .tid = 160}, .cframe = {.frame = 8, .previous = 16},
     .frame = {.previous = 48, .code = 32, .globals = 8, .instruction = 56, .owner = 69, .locals = 72},
     .code = {.file = 112, .name = 128, .first_line = 72, .lines = 136, .instructions = 184,
              .local_count = 76, .stack_size = 68, .handlers = 40},
     .ascii_text = 48, .other_text = 72, .shared_keys = 872},
    {.minor = 12, .runtime = {40, 0}, .interpreter = {0, 72, 944, 384},
     .thread = {.cframe = 56, .pthread = 136, .tid = 144},
     .frame = {.previous = 8, .globals = 24, .instruction = 56, .owner = 70, .locals = 72},
     .code = {.file = 112, .name = 128, .first_line = 68, .lines = 136, .instructions = 192,
              .local_count = 72, .stack_size = 64, .handlers = 40},
     .ascii_text = 40, .other_text = 56, .shared_keys = 880, .entry_owner = 3},
    {.minor = 13,
     .thread = {.frame = 72, .pthread = 152, .tid = 160},
     .frame = {.previous = 8, .globals = 24, .instruction = 56, .owner = 70, .locals = 72},
     .code = {.file = 112, .name = 128, .first_line = 68, .lines = 136, .instructions = 200,
              .local_count = 72, .stack_size = 64, .handlers = 40},
     .ascii_text = 40, .other_text = 56, .shared_keys = 880, .values = 8, .entry_owner = 3},
    {.minor = 14,
     .thread = {.frame = 72, .pthread = 152, .tid = 160},
     .frame = {.previous = 8, .globals = 24, .instruction = 56, .owner = 74, .locals = 80},
     .code = {.file = 112, .name = 128, .first_line = 68, .lines = 136, .instructions = 208,
              .local_count = 72, .stack_size = 64, .handlers = 40},
     .ascii_text = 40, .other_text = 56, .shared_keys = 880, .values = 8, .entry_owner = 3},
    {.minor = 15,
     .thread = {.frame = 72, .pthread = 176, .tid = 184},
     .frame = {.previous = 8, .globals = 24, .instruction = 56, .owner = 74, .locals = 80},
     .code = {.file = 112, .name = 128, .first_line = 68, .lines = 136, .instructions = 208,
              .local_count = 72, .stack_size = 64, .handlers = 40},
     .ascii_text = 40, .other_text = 56, .shared_keys = 888, .values = 8, .entry_owner = 3},
};
// clang-format on

/* Before 3.11 no variable holds the version, but each release exports a function that is new. */
static int minor_version(const struct modules *modules, const struct module *module) {
    uint64_t version = symbols_find(modules, module, "Py_Version");
    if (version) return peek8(version + 3) == 3 ? peek8(version + 2) : 0;
    if (symbols_find(modules, module, "Py_NewRef")) return 10;
    return symbols_find(modules, module, "PyThreadState_GetFrame") ? 9 : 0;
}

/* From 3.14 each thread may run a copy of a function's instructions, which its frame names. */
static void adjust_for_free_threading(struct python_layout *layout) {
    layout->is_free_threaded = true;
    if (layout->minor < 14) return;
    layout->frame.copy = 72;
    layout->frame.owner += 4;
    layout->code.copies = layout->code.instructions;
    layout->code.instructions += 8;
    layout->text_flags_shift = 6;
}

/* From 3.13 the runtime begins with a table of offsets for debuggers. Those that the table gives
 * for the largest structures are taken from it, since a patch release may move them. */
static const char *read_debug_offsets(uint64_t runtime, struct python_layout *layout) {
    enum { FREE_THREADED = 2, INTERPRETERS = 5, NEXT = 8, THREADS = 9, MODULES = 11, GIL = 14 };
    uint64_t table[GIL + 2];
    if (!peek_bytes(runtime, table, sizeof table) || table[0] != 0x7970677562656478) /* xdebugpy */
        return "this Python's table of offsets is damaged";
    if (table[FREE_THREADED]) adjust_for_free_threading(layout);
    size_t added = layout->minor >= 14; /* threads_main */
    layout->runtime.interpreters = (unsigned)table[INTERPRETERS];
    layout->interpreter.next = (unsigned)table[NEXT];
    layout->interpreter.threads = (unsigned)table[THREADS];
    layout->interpreter.modules = (unsigned)table[MODULES + added];
    layout->interpreter.gil = (unsigned)table[GIL + added];
    return NULL;
}

const char *python_layout_find(const struct modules *modules, const struct module *module,
                               uint64_t runtime, struct python_layout *layout) {
    int minor = minor_version(modules, module);
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].minor != minor) continue;
        *layout = layouts[i];
        return minor >= 13 ? read_debug_offsets(runtime, layout) : NULL;
    }
    return text_format("this is %s, and barrow knows 3.%d to 3.%d",
                       minor ? text_format("Python 3.%d", minor) : "an older Python",
                       layouts[0].minor, layouts[COUNT_OF(layouts) - 1].minor);
}
