#include "stacks/symbols.h"

#include "base/text.h"
#include "stacks/debug_files.h"

#include <dwarf.h>
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

/* Without symbol versions, glibc's internal prefix, or the marks of the compiler's copies. */
static const char *readable_name(const char *symbol) {
    static const char *const suffixes[] = {"@",      ".isra.", ".constprop.", ".part.",
                                           ".llvm.", ".cold",  ".lto_priv."};
    char *name = formatted("%s", symbol + (text_starts_with(symbol, "__GI_") ? 5 : 0));
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);
        if (suffix) *suffix = '\0';
    }
    char *demangled = cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
    const char *readable = text_clean(demangled ? demangled : name);
    free(demangled);
    free(name);
    return readable;
}

/* One function may have several names, of which a program would have written open, not __open. */
static const char *public_alias(Dwfl_Module *debug, uint64_t start, const char *name) {
    if (name[0] != '_' || name[1] == 'Z') return name;
    for (int i = 0, count = dwfl_module_getsymtab(debug); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *alias = dwfl_module_getsym_info(debug, i, &symbol, &address, NULL, NULL, NULL);
        if (alias && address == start && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && *alias &&
            *alias != '_' && (*name == '_' || strcspn(alias, "@") < strcspn(name, "@")))
            name = alias;
    }
    return name;
}

static const char *symbol_at(Dwfl_Module *debug, uint64_t address, GElf_Off *offset) {
    GElf_Sym symbol;
    const char *name =
        debug ? dwfl_module_addrinfo(debug, address, offset, &symbol, NULL, NULL, NULL) : NULL;
    return name && *name ? readable_name(public_alias(debug, address - *offset, name)) : NULL;
}

/* C++'s and Rust's libraries are compiled into the program. clang names the former by paths such
 * as /usr/bin/../lib/gcc/TARGET/12/../../../../include/c++/12. */
static bool is_library_source(const char *file) {
    static const char *const starts[] = {"/usr/include/", "/rustc/"};
    static const char *const parts[] = {"/include/c++/", "-linux-gnu/c++/", "library/std/src/",
                                        "library/core/src/", "library/alloc/src/"};
    if (!file) return false;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(file, starts[i])) return true;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(file, parts[i])) return true;
    return !strcmp(text_basename(file), "barrow.h");
}

static const struct frame *kept_frame(struct frame frame) {
    frame.system |= is_library_source(frame.file) || !strcmp(frame.function, "_start");
    return frame_kept(&frame);
}

/* clang writes no .debug_aranges, which is the index that libdw looks in. */
static Dwarf_Die *unit_at(Dwfl_Module *debug, uint64_t address, Dwarf_Addr *bias) {
    Dwarf_Die *unit = dwfl_module_addrdie(debug, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0) return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(debug, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0) break;
    return unit;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

static void set_source(struct frame *frame, const char *file, int line) {
    frame->file = file && line > 0 ? text_clean(file) : NULL;
    frame->line = frame->file ? line : 0;
}

/* Adds a frame for each call inlined below `scope`, and leaves `frame` at the outermost's site. */
static bool add_inlined(struct frame_list *list, Dwarf_Die *unit, Dwarf_Die *scope, Dwarf_Addr pc,
                        struct frame *frame) {
    Dwarf_Die child;
    int end = dwarf_child(scope, &child);
    for (; end == 0; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_haspc(&child, pc) > 0) break;
        if (dwarf_tag(&child) == DW_TAG_namespace && add_inlined(list, unit, &child, pc, frame))
            return true;
    }
    if (end != 0) return false;
    add_inlined(list, unit, &child, pc, frame);
    if (dwarf_tag(&child) != DW_TAG_inlined_subroutine) return true;

    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(&child, DW_AT_linkage_name, &attribute));
    if (!name) name = dwarf_diename(&child);
    if (name) {
        struct frame inlined = *frame;
        inlined.function = readable_name(name);
        inlined.named = true;
        *APPEND(list->frames, list->count) = kept_frame(inlined);
    }
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    set_source(frame, dwarf_filesrc(files, number_of(&child, DW_AT_call_file), NULL, NULL),
               (int)number_of(&child, DW_AT_call_line));
    return true;
}

/* Where a handler returns to. In libc that is `mov $SYS_rt_sigreturn,%rax; syscall`. barrow's
 * gate_handler_return has the same number in %eax, and goes on to load %rcx for the gate. */
static bool is_restorer(const struct modules *modules, uint64_t address) {
    static const char libcs[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
    static const char barrows[] = "\xb8\x0f\x00\x00\x00\x48\x8d\x0d";
    char code[sizeof libcs - 1];
    return view_code(modules, address, code, sizeof code) &&
           (!memcmp(code, libcs, sizeof code) || !memcmp(code, barrows, sizeof barrows - 1));
}

static void add_frames(struct frame_list *list, const struct modules *modules, uint64_t address) {
    const struct module *module = module_at(modules, address);
    Dwfl_Module *debug = debug_file_of(modules, module);
    struct frame frame = {.function = symbol_at(debug, address, &(GElf_Off){0}),
                          .module = module ? module->name : NULL,
                          .system = module_is_system(module),
                          .in_barrow = module_is_barrow(module),
                          .in_runtime = module && module->is_runtime};
    if (is_restorer(modules, address + 1)) {
        *APPEND(list->frames, list->count) = frame_note("<signal handler>");
        return;
    }
    frame.named = frame.function != NULL;
    if (!frame.named)
        frame.function = module ? text_format("%s+%#" PRIx64, module->name, address - module->bias)
                                : text_format("%#" PRIx64, address);
    Dwarf_Addr bias;
    Dwarf_Die *unit = debug ? unit_at(debug, address, &bias) : NULL;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    int number;
    if (line && dwarf_lineno(line, &number) == 0)
        set_source(&frame, dwarf_linesrc(line, NULL, NULL), number);
    /* What libc inlines into itself tells the reader nothing. */
    struct frame_list unwanted = {0};
    if (unit) add_inlined(frame.system ? &unwanted : list, unit, unit, address - bias, &frame);
    free(unwanted.frames);
    *APPEND(list->frames, list->count) = kept_frame(frame);
}

const struct stack *symbols_of_address(const struct modules *modules, uint64_t address) {
    static struct map known;
    struct map_entry *entry = map_insert(&known, &address, sizeof address);
    if (!entry->value) {
        struct frame_list list = {0};
        add_frames(&list, modules, address);
        entry->value = (void *)stack_kept(&list);
    }
    return entry->value;
}

const struct stack *symbols_of_creator(const struct modules *modules, const uint64_t *callers,
                                       size_t most) {
    enum { OWN_CALLS = 2 }; /* the first is often only a wrapper */
    struct frame_list list = {0};
    if (!modules_hold_code_at(modules, callers[0])) return NULL;
    for (size_t i = 0, calls = 0;
         i < most && calls < OWN_CALLS && modules_hold_code_at(modules, callers[i]); i++) {
        if (modules_generated_code_at(modules, callers[i])) break;
        const struct stack *part = symbols_of_address(modules, callers[i] - 1);
        size_t before = list.count;
        for (size_t j = 0; j < part->depth; j++)
            if (!part->frames[j]->system) *APPEND(list.frames, list.count) = part->frames[j];
        calls += list.count > before;
    }
    return list.count ? stack_kept(&list) : symbols_of_address(modules, callers[0] - 1);
}

static bool is_plumbing(const struct frame *frame) {
    return frame->in_barrow || (frame->module && text_starts_with(frame->module, "libffi.so"));
}

/* A foreign call enters barrow through libffi, and yield's stand-in for read is replace_read. */
static const struct frame *entrance_to_barrow(const struct frame *outermost) {
    static const char *const prefixes[] = {"replace_checked_", "replace_"};
    if (!outermost->in_barrow) return frame_note("<foreign call>");
    struct frame frame = *outermost;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(frame.function, prefixes[i]))
            frame.function = text_clean(frame.function + strlen(prefixes[i]));
    set_source(&frame, NULL, 0);
    return kept_frame(frame);
}

static void merge_barrow_frames(struct frame_list *list, size_t first) {
    size_t count = first;
    for (size_t i = first; i < list->count;) {
        size_t end = i;
        bool has_barrow = false;
        for (; end < list->count && is_plumbing(list->frames[end]); end++)
            has_barrow |= list->frames[end]->in_barrow;
        list->frames[count++] =
            has_barrow ? entrance_to_barrow(list->frames[end - 1]) : list->frames[i];
        i = has_barrow ? end : i + 1;
    }
    list->count = count;
}

void symbols_add(struct frame_list *list, const struct modules *modules, const uint64_t *addresses,
                 size_t count) {
    size_t first = list->count;
    for (size_t i = 0; i < count; i++)
        frames_add_all(list, symbols_of_address(modules, addresses[i]));
    merge_barrow_frames(list, first);
}

const struct stack *symbols_of_trace(const struct modules *modules, const struct trace *trace) {
    static struct map known;
    struct map_entry *entry = map_insert(&known, &(uintptr_t){(uintptr_t)trace}, sizeof(uintptr_t));
    if (entry->value) return entry->value;
    struct frame_list list = {0};
    symbols_add(&list, modules, trace->addresses, trace->depth - trace->in_coroutine);
    if (trace->truncated) *APPEND(list.frames, list.count) = frame_note("<more frames>");
    if (trace->in_coroutine) {
        struct frame start = {
            .function = text_clean("__start_context"), .named = true, .system = true};
        *APPEND(list.frames, list.count) = kept_frame(start);
    }
    return entry->value = (void *)stack_kept(&list);
}

const char *symbols_variable(const struct modules *modules, uint64_t address) {
    GElf_Off offset;
    Dwfl_Module *debug = debug_file_of(modules, module_at(modules, address));
    const char *name = symbol_at(debug, address, &offset);
    if (!name) return text_format("%#" PRIx64, address);
    return offset ? text_format("%s+%" PRIu64, name, offset) : name;
}

uint64_t symbols_find(const struct modules *modules, const struct module *module,
                      const char *name) {
    Dwfl_Module *debug = debug_file_of(modules, module);
    int count = debug ? dwfl_module_getsymtab(debug) : 0;
    for (int i = debug ? dwfl_module_getsymtab_first_global(debug) : 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *found = dwfl_module_getsym_info(debug, i, &symbol, &address, NULL, NULL, NULL);
        if (found && symbol.st_shndx != SHN_UNDEF && !strcmp(found, name)) return address;
    }
    return 0;
}
