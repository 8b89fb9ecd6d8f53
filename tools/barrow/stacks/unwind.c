#include "stacks/unwind.h"

#include <dwarf.h>
#include <libunwind.h>
#include <stdlib.h>
#include <string.h>

/* libunwind exports this for remote unwinders, such as perf's, but declares it in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int need_unwind_info, void *view);

enum { MOST_FRAMES = 256, MEMOS_PER_PC = 64, LARGEST_FRAME = 256 << 10, MOST_GUESSES = 32 };

struct walk {
    uint64_t addresses[MOST_FRAMES], heights[MOST_FRAMES];
    size_t depth;
    bool complete, in_coroutine;
    uint64_t last_rsp, last_function;
};

struct memo {
    struct view_read *reads;
    size_t read_count;
    const struct trace *trace;
};

struct memos {
    struct memo latest[MEMOS_PER_PC];
    size_t count;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument) {
    struct view *view = argument;
    const struct module *module = module_at(view->modules, ip);
    struct {
        uint8_t version, frame_encoding, count_encoding, table_encoding;
        uint32_t frame, count;
    } header;
    if (!module || !module->eh_frame_header ||
        !view_code(view->modules, module->eh_frame_header, &header, sizeof header) ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {.start_ip = module->start,
                            .end_ip = module->end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = module->eh_frame_header,
                                      .table_data = module->eh_frame_header + sizeof header,
                                      .table_len = header.count}};
    return search_unwind_table(space, ip, &table, info, need_unwind_info, view);
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *view) {
    (void)space, (void)info, (void)view; /* libunwind frees what its own search allocated */
}

static int find_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *view) {
    (void)space, (void)list, (void)view;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *view) {
    (void)space;
    return !write && view_word(view, address, value) ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *view) {
    (void)space;
    return !write && view_register(view, number, value) ? 0 : -UNW_EBADREG;
}

static unw_addr_space_t address_space(void) {
    static unw_addr_space_t space;
    static unw_accessors_t accessors = {.find_proc_info = find_proc_info,
                                        .put_unwind_info = put_unwind_info,
                                        .get_dyn_info_list_addr = find_dynamic_info,
                                        .access_mem = access_memory,
                                        .access_reg = access_register};
    if (!space) {
        if (!(space = unw_create_addr_space(&accessors, 0))) fail("out of memory");
        unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
        unw_set_cache_size(space, 4096, 0);
    }
    return space;
}

/* glibc's __start_context has no symbol in a stripped libc, so it is known by its first two
 * instructions: mov %rbx,%rsp; mov (%rsp),%rdi. An endbr64 may come before them. */
static bool is_start_context(const struct modules *modules, uint64_t address) {
    static const char start[] = "\x48\x89\xdc\x48\x8b\x3c\x24";
    char code[4 + sizeof start - 1];
    return view_code(modules, address, code, sizeof code) &&
           memmem(code, sizeof code, start, sizeof start - 1);
}

static void walk_stack(struct view *view, struct walk *walk) {
    unw_cursor_t cursor;
    unw_word_t ip;
    unw_proc_info_t info;
    walk->depth = walk->last_function = 0;
    walk->complete = walk->in_coroutine = false;
    if (unw_init_remote(&cursor, address_space(), view) != 0) return;
    /* The innermost address is exact, as is one that a signal interrupted. Others follow calls. */
    for (bool exact = true; walk->depth != MOST_FRAMES; exact = unw_is_signal_frame(&cursor) > 0) {
        if (unw_get_reg(&cursor, UNW_REG_IP, &ip) != 0 || !modules_hold_code_at(view->modules, ip))
            return;
        walk->in_coroutine = walk->complete = is_start_context(view->modules, ip);
        unw_get_reg(&cursor, UNW_REG_SP, &walk->last_rsp);
        walk->heights[walk->depth] = walk->last_rsp - view->registers.rsp;
        walk->addresses[walk->depth++] = exact || walk->in_coroutine ? ip : ip - 1;
        walk->complete |= modules_generated_code_at(view->modules, ip);
        if (walk->complete) return;
        int step = unw_step(&cursor);
        if (step > 0) continue;
        /* Without unwind tables, libunwind also reports the end when it merely cannot go on. */
        bool has_table = unw_get_proc_info_by_ip(address_space(), walk->addresses[walk->depth - 1],
                                                 &info, view) == 0;
        walk->last_function = has_table ? info.start_ip : 0;
        walk->complete = step == 0 && has_table && !view->lacked_rbp;
        return;
    }
    walk->complete = true;
}

/* Whether the instruction before `address` may have called `function`. */
static bool could_return_from(const struct modules *modules, uint64_t address, uint64_t function) {
    enum { DIRECT = 0xe8, INDIRECT = 0xff, LONGEST = 7 };
    uint8_t code[LONGEST], callee[6];
    if (!modules_hold_code_at(modules, address)) return false;
    if (is_start_context(modules, address)) return true;
    if (!view_code(modules, address - LONGEST, code, LONGEST)) return false;
    if (code[LONGEST - 5] == DIRECT) {
        int32_t distance;
        memcpy(&distance, &code[LONGEST - 4], sizeof distance);
        uint64_t target = address + (uint64_t)(int64_t)distance;
        if (target == function) return true;
        /* A jump through the PLT could lead anywhere. */
        if (view_code(modules, target, callee, sizeof callee))
            return memmem(callee, sizeof callee, "\xff\x25", 2) != NULL;
    }
    for (int i = 0; i < LONGEST - 1; i++)
        if (code[i] == INDIRECT && (code[i + 1] & 0x38) == 0x10) return true;
    return false;
}

/* /proc gives a sleeping thread's rsp and rip but not its rbp, which code built with frame pointers
 * needs; and stopping the thread could make its call fail. rbp lies just under the function's
 * return address, so each word that could be that is tried, until one leads to the stack's end. */
static void guess_frame_pointer(struct view *view, struct walk *walk) {
    struct walk trial;
    int guesses = 0;
    uint64_t start = walk->last_rsp, word;
    for (uint64_t rbp = start; rbp - start < LARGEST_FRAME && guesses < MOST_GUESSES; rbp += 8) {
        if (!view_word(view, rbp + 8, &word)) return;
        if (!could_return_from(view->modules, word, walk->last_function)) continue;
        guesses++;
        view->registers.rbp = rbp;
        view->lacked_rbp = false;
        walk_stack(view, &trial);
        if (!trial.complete || trial.depth <= walk->depth) continue;
        *walk = trial;
        return;
    }
}

static const struct trace *kept(const struct walk *walk) {
    static struct map traces;
    uint64_t key[2 * MOST_FRAMES];
    memcpy(key, walk->addresses, walk->depth * sizeof *key);
    memcpy(key + walk->depth, walk->heights, walk->depth * sizeof *key);
    struct map_entry *entry = map_insert(&traces, key, 2 * walk->depth * sizeof *key);
    if (!entry->value) {
        struct trace *trace = entry->value = allocate(1, sizeof *trace);
        const uint64_t *words = (const uint64_t *)entry->key;
        *trace = (struct trace){.depth = walk->depth,
                                .addresses = words,
                                .heights = words + walk->depth,
                                .in_coroutine = walk->in_coroutine,
                                .complete = walk->complete,
                                .truncated = walk->depth == MOST_FRAMES && !walk->in_coroutine};
    }
    return entry->value;
}

const struct trace *trace_empty(void) { return kept(&(struct walk){0}); }

static void remember(struct memos *memos, const struct view *view, const struct trace *trace) {
    struct memo *memo = &memos->latest[memos->count++ % MEMOS_PER_PC];
    free(memo->reads);
    *memo = (struct memo){allocate(view->read_count, sizeof *memo->reads), view->read_count, trace};
    memcpy(memo->reads, view->reads, view->read_count * sizeof *memo->reads);
}

const struct trace *unwind(struct view *view) {
    static struct map memos_by_pc;
    struct map_entry *entry = map_insert(&memos_by_pc, &view->registers.rip, sizeof(uint64_t));
    struct memos *memos = entry->value ? entry->value : (entry->value = allocate(1, sizeof *memos));
    for (size_t i = 0; i < memos->count && i < MEMOS_PER_PC; i++) {
        const struct memo *memo = &memos->latest[i];
        if (view_agrees(view, memo->reads, memo->read_count)) return memo->trace;
    }

    struct walk walk;
    walk_stack(view, &walk);
    if (view->lacked_rbp && walk.last_function) guess_frame_pointer(view, &walk);
    const struct trace *trace = kept(&walk);
    if (view->repeatable) remember(memos, view, trace);
    return trace;
}

struct code_range unwind_function_at(const struct modules *modules, uint64_t address) {
    static struct view view;
    unw_proc_info_t info;
    view_begin(&view, modules, &(struct barrow_registers){0}, true);
    if (unw_get_proc_info_by_ip(address_space(), address, &info, &view) != 0)
        return (struct code_range){0};
    return (struct code_range){info.start_ip, info.end_ip};
}
