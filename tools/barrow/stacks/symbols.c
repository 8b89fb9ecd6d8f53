#include "stacks/symbols.h"

#include "base/text.h"
#include "target/proc.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct frame_list {
    const struct frame **frames;
    size_t count;
};

/* The file may have been replaced since it was mapped. map_files has the original, but only for
 * root; exe has the program's. */
static int open_module(const struct process *process, const struct module *module) {
    char name[64], program[PATH_MAX];
    snprintf(name, sizeof name, "map_files/%" PRIx64 "-%" PRIx64, module->start, module->first_end);
    int file = proc_open(process->live_tid, name, O_RDONLY | O_NONBLOCK);
    if (file >= 0) return file;
    proc_read_link(process->live_tid, "exe", program, sizeof program);
    if (!strcmp(program, module->path)) return proc_open(process->live_tid, "exe", O_RDONLY);
    char *path = formatted("/proc/%d/root%s", process->live_tid, module->path);
    file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    free(path);
    return file;
}

static Dwfl_Module *load_module(const struct process *process, const struct module *module) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    /* With this set, libdw would ask a server for what it cannot find here. */
    unsetenv("DEBUGINFOD_URLS");
    if (module_is_off_limits(module)) {
        say("%s is on %s, which may be hung, so stacks end where they reach it", module->name,
            module->mount->name);
        return NULL;
    }
    int file = open_module(process, module);
    if (file < 0) return NULL;
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *loaded =
        dwfl_report_elf(session, module->name, module->path, file, module->bias, true);
    dwfl_report_end(session, NULL, NULL);
    if (!loaded) close(file);
    return loaded;
}

static Dwfl_Module *debug_view_of(const struct modules *modules, const struct module *module) {
    static struct map loaded;
    if (!module) return NULL;
    size_t before = loaded.count;
    struct map_entry *entry = map_insert(&loaded, &module->start, sizeof module->start);
    if (loaded.count > before) entry->value = load_module(modules->process, module);
    return entry->value;
}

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

static const struct frame *kept_frame(const struct frame *frame) {
    static struct map frames;
    uintptr_t key[] = {(uintptr_t)frame->function, (uintptr_t)frame->file, (uintptr_t)frame->module,
                       (uintptr_t)frame->line};
    struct map_entry *entry = map_insert(&frames, key, sizeof key);
    if (entry->value) return entry->value;
    struct frame *kept = entry->value = allocate(1, sizeof *kept);
    *kept = *frame;
    kept->system |= is_library_source(frame->file) || !strcmp(frame->function, "_start");
    return kept;
}

static const struct frame *note(const char *text) {
    return kept_frame(&(struct frame){
        .function = text_clean(text), .named = true, .system = true, .is_note = true});
}

static const struct stack *kept_stack(struct frame_list *list) {
    static struct map stacks;
    const void *key = list->frames ? (const void *)list->frames : "";
    struct map_entry *entry = map_insert(&stacks, key, list->count * sizeof(struct frame *));
    if (!entry->value) {
        struct stack *stack = entry->value = allocate(1, sizeof *stack);
        *stack = (struct stack){list->count, (const struct frame *const *)entry->key};
    }
    free(list->frames);
    return entry->value;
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
        *APPEND(list->frames, list->count) = kept_frame(&inlined);
    }
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    set_source(frame, dwarf_filesrc(files, number_of(&child, DW_AT_call_file), NULL, NULL),
               (int)number_of(&child, DW_AT_call_line));
    return true;
}

/* Where a handler returns to: mov $SYS_rt_sigreturn,%rax; syscall */
static bool is_restorer(const struct modules *modules, uint64_t address) {
    static const char restorer[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
    char code[sizeof restorer - 1];
    return view_code(modules, address, code, sizeof code) && !memcmp(code, restorer, sizeof code);
}

static void add_frames(struct frame_list *list, const struct modules *modules, uint64_t address) {
    const struct module *module = module_at(modules, address);
    Dwfl_Module *debug = debug_view_of(modules, module);
    struct frame frame = {.function = symbol_at(debug, address, &(GElf_Off){0}),
                          .module = module ? module->name : NULL,
                          .system = module_is_system(module),
                          .in_barrow = module_is_barrow(module)};
    if (is_restorer(modules, address + 1)) {
        *APPEND(list->frames, list->count) = note("<signal handler>");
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
    *APPEND(list->frames, list->count) = kept_frame(&frame);
}

static const struct stack *symbols_of_address(const struct modules *modules, uint64_t address) {
    static struct map known;
    struct map_entry *entry = map_insert(&known, &address, sizeof address);
    if (!entry->value) {
        struct frame_list list = {0};
        add_frames(&list, modules, address);
        entry->value = (void *)kept_stack(&list);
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
        const struct stack *part = symbols_of_address(modules, callers[i] - 1);
        size_t before = list.count;
        for (size_t j = 0; j < part->depth; j++)
            if (!part->frames[j]->system) *APPEND(list.frames, list.count) = part->frames[j];
        calls += list.count > before;
    }
    return list.count ? kept_stack(&list) : symbols_of_address(modules, callers[0] - 1);
}

static bool is_plumbing(const struct frame *frame) {
    return frame->in_barrow || (frame->module && text_starts_with(frame->module, "libffi.so"));
}

/* A foreign call enters barrow through libffi, and yield's stand-in for read is replace_read. */
static const struct frame *entrance_to_barrow(const struct frame *outermost) {
    static const char *const prefixes[] = {"replace_checked_", "replace_"};
    if (!outermost->in_barrow) return note("<foreign call>");
    struct frame frame = *outermost;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(frame.function, prefixes[i]))
            frame.function = text_clean(frame.function + strlen(prefixes[i]));
    set_source(&frame, NULL, 0);
    return kept_frame(&frame);
}

static void merge_barrow_frames(struct frame_list *list) {
    size_t count = 0;
    for (size_t i = 0; i < list->count;) {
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

const struct stack *symbols_of_trace(const struct modules *modules, const struct trace *trace) {
    static struct map known;
    struct map_entry *entry = map_insert(&known, &(uintptr_t){(uintptr_t)trace}, sizeof(uintptr_t));
    if (entry->value) return entry->value;
    struct frame_list list = {0};
    for (size_t i = 0; i < trace->depth - trace->in_coroutine; i++) {
        const struct stack *part = symbols_of_address(modules, trace->addresses[i]);
        for (size_t j = 0; j < part->depth; j++) *APPEND(list.frames, list.count) = part->frames[j];
    }
    merge_barrow_frames(&list);
    if (trace->truncated) *APPEND(list.frames, list.count) = note("<more frames>");
    if (trace->in_coroutine) {
        struct frame start = {
            .function = text_clean("__start_context"), .named = true, .system = true};
        *APPEND(list.frames, list.count) = kept_frame(&start);
    }
    return entry->value = (void *)kept_stack(&list);
}

const char *symbols_variable(const struct modules *modules, uint64_t address) {
    GElf_Off offset;
    Dwfl_Module *debug = debug_view_of(modules, module_at(modules, address));
    const char *name = symbol_at(debug, address, &offset);
    if (!name) return text_format("%#" PRIx64, address);
    return offset ? text_format("%s+%" PRIu64, name, offset) : name;
}
