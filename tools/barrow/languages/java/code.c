#include "languages/java/code.h"

#include "base/text.h"
#include "languages/java/objects.h"
#include "languages/peek.h"

#include <string.h>

enum { MOST_HEAPS = 8, MOST_INLINED = 256, MOST_LINES = 1 << 16 };

struct code_range java_code_range(const struct java_layout *layout) {
    if (!layout->only_code_heap)
        return (struct code_range){peek64(layout->code_low), peek64(layout->code_high)};
    uint64_t memory = peek64(layout->only_code_heap) + layout->heap_memory;
    return (struct code_range){peek64(memory + layout->space_low),
                               peek64(memory + layout->space_end)};
}

bool java_is_interpreter(const struct java_layout *layout, uint64_t pc) {
    uint64_t queue = peek64(layout->interpreter);
    return pc - peek64(queue + layout->interpreter_start) <
           peek32(queue + layout->interpreter_size);
}

static uint32_t next_signed(const struct java_layout *layout, uint64_t *stream) {
    uint32_t number = java_next_number(layout, stream);
    return number >> 1 ^ -(number & 1);
}

/* The table follows the bytecodes. Each entry steps the index and the line, in one byte if it can,
 * and the entries are in no order. */
static int line_of(const struct java_layout *layout, uint64_t body, uint32_t index) {
    enum { HAS_LINES = 1, LONG_ENTRY = 0xff };
    if (!(peek8(body + layout->body_flags) & HAS_LINES)) return 0;
    uint64_t stream = body + layout->body_size + peek16(body + layout->body_code_size);
    uint32_t start = 0, line = 0, best_start = 0, best_line = 0;
    for (unsigned i = 0, entry; i < MOST_LINES && (entry = peek8(stream++)); i++) {
        start += entry == LONG_ENTRY ? next_signed(layout, &stream) : entry >> 3;
        line += entry == LONG_ENTRY ? next_signed(layout, &stream) : entry & 7;
        if (start == index) return (int)line;
        if (start > index || start < best_start) continue;
        best_start = start;
        best_line = line;
    }
    return (int)best_line;
}

static bool is_standard_library(const char *class) {
    static const char *const packages[] = {
        "java.",        "jdk.",          "sun.",       "com.sun.net.",
        "com.sun.jmx.", "com.sun.jndi.", "javax.net.", "javax.management."};
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (text_starts_with(class, packages[i])) return true;
    return false;
}

static const struct java_call *call_at(const struct java_layout *layout, uint64_t method,
                                       uint32_t index) {
    static struct map known;
    if (!peek_may_be_pointer(method)) return NULL;
    struct map_entry *entry = map_insert(&known, (uint64_t[]){method, index}, 2 * sizeof method);
    if (entry->value) return entry->value;
    uint64_t body = peek64(method + layout->method_body),
             constants = peek64(body + layout->body_constants);
    uint64_t class = peek64(constants + layout->constants_class);
    const char *class_name = java_class_name(layout, class);
    const char *name = java_constant_text(layout, constants, peek16(body + layout->body_name));
    if (!*class_name || !*name) return NULL;

    uint64_t source =
        layout->class_source ? class + layout->class_source : constants + layout->constants_source;
    const char *file = java_constant_text(layout, constants, peek16(source));
    int line = *file ? line_of(layout, body, index) : 0;
    struct frame frame = {
        .function = text_format("%s.%s", class_name, name),
        .file = line ? file : NULL,
        .line = line,
        .module = text_clean(peek16(body + layout->body_code_size) ? "Java" : "native method"),
        .named = true,
        .system = is_standard_library(class_name)};
    struct java_call *call = entry->value = allocate(1, sizeof *call);
    *call = (struct java_call){frame_kept(&frame), class,
                               strstr(class_name, "$$Lambda") ||
                                   text_starts_with(class_name, "java.lang.invoke.LambdaForm$") ||
                                   (frame.system && strstr(class_name, "Handle$Holder"))};
    return call;
}

static uint64_t index_of(const struct java_layout *layout, uint64_t method, uint64_t bytecode) {
    return bytecode - peek64(method + layout->method_body) - layout->body_size;
}

bool java_method_holds(const struct java_layout *layout, uint64_t method, uint64_t bytecode) {
    return peek_may_be_pointer(method) &&
           index_of(layout, method, bytecode) <
               peek16(peek64(method + layout->method_body) + layout->body_code_size);
}

const struct java_call *java_interpreted_call(const struct java_layout *layout, uint64_t method,
                                              uint64_t bytecode) {
    bool is_within = java_method_holds(layout, method, bytecode);
    return call_at(layout, method, is_within ? (uint32_t)index_of(layout, method, bytecode) : 0);
}

/* A heap has a byte for each of its segments, which says how far back to go towards the first
 * segment of that block. */
static uint64_t blob_at(const struct java_layout *layout, uint64_t pc) {
    enum { FREE = 0xff };
    uint64_t heaps = peek64(layout->code_heaps);
    uint64_t items = layout->only_code_heap ?: peek64(heaps + layout->list_items);
    uint64_t count = layout->only_code_heap ? 1 : peek32(heaps + layout->list_length);
    for (uint64_t i = 0; i < count && i < MOST_HEAPS; i++) {
        uint64_t heap = peek64(items + 8 * i), memory = heap + layout->heap_memory;
        uint64_t low = peek64(memory + layout->space_low);
        if (pc < low || pc >= peek64(memory + layout->space_high)) continue;
        uint64_t map = peek64(heap + layout->heap_map + layout->space_low);
        unsigned shift = peek32(heap + layout->heap_shift) % 64;
        uint64_t segment = (pc - low) >> shift;
        for (uint8_t back; (back = peek8(map + segment)); segment -= back)
            if (back == FREE || back > segment) return 0;
        return low + (segment << shift) + layout->block_size;
    }
    return 0;
}

/* Up to 22 a blob has pointers to its parts, and later it has offsets. */
static uint64_t part_of(uint64_t blob, uint64_t pointer, uint64_t offset) {
    return pointer ? peek64(blob + pointer) : blob + peek32(blob + offset);
}

/* What a compiled method records for its deoptimization. Each point of its code at which it may
 * stop has a scope: a method, an index in it, and the scope that it was inlined into. */
struct debug_record {
    uint64_t points, points_end, scopes, methods;
};

static struct debug_record debug_record_of(const struct java_layout *layout, uint64_t blob) {
    if (!layout->compiled_immutable_data)
        return (struct debug_record){
            .points = blob + peek32(blob + layout->compiled_points_offset),
            .points_end = blob + peek32(blob + layout->compiled_dependencies_offset),
            .scopes = part_of(blob, layout->compiled_scopes, layout->compiled_scopes_offset),
            .methods = blob + peek32(blob + layout->compiled_metadata_offset)};
    uint64_t data = peek64(blob + layout->compiled_immutable_data);
    uint64_t scopes = data + peek32(blob + layout->compiled_scopes_offset);
    uint64_t methods =
        layout->blob_mutable_data
            ? peek64(blob + layout->blob_mutable_data) + peek32(blob + layout->blob_relocation_size)
            : blob + peek32(blob + layout->blob_data_offset) +
                  peek16(blob + layout->compiled_metadata_offset);
    return (struct debug_record){data + peek32(blob + layout->compiled_points_offset), scopes,
                                 scopes, methods};
}

/* A return address is a point. For a thread that was interrupted, the next point is the best
 * guess. Gives 0 if there is none. */
static uint32_t scope_at(const struct java_layout *layout, const struct debug_record *record,
                         int64_t offset) {
    if (!layout->point_size || record->points_end <= record->points) return 0;
    uint64_t count = (record->points_end - record->points) / layout->point_size, low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if ((int32_t)peek32(record->points + middle * layout->point_size + layout->point_pc) <
            offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? peek32(record->points + low * layout->point_size + layout->point_scope)
                       : 0;
}

static void add_call(struct java_code *code, const struct java_call *call) {
    if (call) *APPEND(code->calls, code->count) = call;
}

static void describe_compiled(const struct java_layout *layout, uint64_t blob, uint64_t pc,
                              struct java_code *code) {
    code->saved_pc = peek32(blob + layout->compiled_saved_pc_offset);
    code->is_deoptimized =
        pc == part_of(blob, layout->compiled_deopt, layout->compiled_deopt_offset) ||
        pc == part_of(blob, layout->compiled_handle_deopt, layout->compiled_handle_deopt_offset);
    struct debug_record record = debug_record_of(layout, blob);
    uint32_t scope =
        scope_at(layout, &record,
                 (int64_t)(pc - part_of(blob, layout->blob_code, layout->blob_code_offset)));
    for (int i = 0; scope && i < MOST_INLINED; i++) {
        uint64_t stream = record.scopes + scope;
        scope = java_next_number(layout, &stream);
        uint64_t method =
            peek64(record.methods + 8 * ((uint64_t)java_next_number(layout, &stream) - 1));
        uint32_t index = java_next_number(layout, &stream); /* 0 is the entry, before index 0 */
        add_call(code, call_at(layout, method, index ? index - 1 : 0));
    }
}

/* Compiled code is replaced as the program runs, so the key has the method as well as the address.
 */
const struct java_code *java_code_at(const struct java_layout *layout, uint64_t pc) {
    static struct map known;
    uint64_t blob = blob_at(layout, pc);
    if (!blob) return NULL;
    uint64_t method = peek64(blob + layout->compiled_method);
    struct map_entry *entry = map_insert(&known, (uint64_t[]){pc, blob, method}, 3 * sizeof pc);
    if (entry->value) return entry->value;
    struct java_code *code = entry->value = allocate(1, sizeof *code);
    int32_t words = (int32_t)peek32(blob + layout->blob_frame_words);
    code->frame_size = words > 0 ? 8 * (uint64_t)words : 0;
    const char *kind = peek_c_string(peek64(blob + layout->blob_name));
    if (!strcmp(kind, "nmethod")) describe_compiled(layout, blob, pc, code);
    if (code->count == 0 && strstr(kind, "nmethod")) add_call(code, call_at(layout, method, 0));
    return code;
}
