#include "languages/python/frames.h"

#include "base/text.h"
#include "languages/peek.h"
#include "languages/python/objects.h"

#include <string.h>

enum { BYTES_DATA = 32, LONGEST_TABLE = 1 << 22, MOST_SLOTS = 1 << 14, INSTRUCTION_SIZE = 2 };

/* What is left of a bytes object. */
struct table {
    uint64_t next, end;
};

static struct table table_at(uint64_t field) {
    uint64_t bytes = peek64(field), size = python_word(bytes, PYTHON_OBJECT_SIZE);
    return (struct table){python_field(bytes, BYTES_DATA),
                          python_field(bytes, BYTES_DATA) + (size < LONGEST_TABLE ? size : 0)};
}

static bool has_more(const struct table *table) { return table->next < table->end; }
static uint8_t next_byte(struct table *table) { return has_more(table) ? peek8(table->next++) : 0; }

/* Before 3.11: pairs of a step in the code and a step in lines. 3.9's line begins after its step in
 * the code, and 3.10's before it. */
static uint32_t line_from_pairs(int minor, struct table table, uint32_t line, int64_t offset) {
    enum { NO_LINE = -128 };
    for (int64_t end = 0; end <= offset && has_more(&table);) {
        end += next_byte(&table);
        int8_t step = (int8_t)next_byte(&table);
        if (minor == 9 ? end <= offset : step != NO_LINE) line += (uint32_t)step;
    }
    return line;
}

/* Six bits at a time, the lowest first, with the sign in the lowest bit. */
static uint32_t next_line_step(struct table *table) {
    uint32_t number = 0;
    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 32; shift += 6) {
        byte = next_byte(table);
        number |= (byte & 63) << shift;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* From 3.11: each entry's first byte has its top bit set, and gives its form and its length. */
static uint32_t line_from_locations(struct table table, uint32_t line, int64_t offset) {
    enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14 };
    for (int64_t end = 0; end <= offset && has_more(&table);) {
        unsigned first = next_byte(&table), form = first >> 3 & 15;
        if (!(first & 128)) continue;
        end += INSTRUCTION_SIZE * ((first & 7) + 1);
        if (form == NO_COLUMNS || form == LONG)
            line += next_line_step(&table);
        else if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
    }
    return line;
}

static bool is_standard_library(const char *file) {
    return text_starts_with(file, "<frozen ") ||
           ((strstr(file, "/lib/python3.") || strstr(file, "/lib64/python3.")) &&
            !strstr(file, "-packages/"));
}

/* NULL unless `code` is a code object. A new one may take a dead one's address, so the key has the
 * addresses of its parts too. */
static const struct frame *shown_frame(const struct python_layout *layout, uint64_t code,
                                       int64_t offset) {
    static struct map known;
    uint64_t name = python_word(code, layout->code.name),
             file = python_word(code, layout->code.file);
    uint64_t key[] = {code, name, file, (uint64_t)offset};
    struct map_entry *entry = map_insert(&known, key, sizeof key);
    if (entry->value || !python_is(code, "code")) return entry->value;

    struct table lines = table_at(python_field(code, layout->code.lines));
    uint32_t first = peek32(python_field(code, layout->code.first_line));
    struct frame frame = {.function = python_text(layout, name),
                          .file = python_text(layout, file),
                          .line = (int)(layout->minor >= 11
                                            ? line_from_locations(lines, first, offset)
                                            : line_from_pairs(layout->minor, lines, first, offset)),
                          .named = true};
    frame.system = is_standard_library(frame.file);
    if (*frame.function) entry->value = (void *)frame_kept(&frame);
    return entry->value;
}

/* From 3.14 a reference's lowest bit says whether it is counted. */
static uint64_t reference_at(uint64_t address) { return peek64(address) & ~UINT64_C(1); }

static uint64_t instructions_of(const struct python_layout *layout, uint64_t frame, uint64_t code) {
    if (!layout->code.copies) return python_field(code, layout->code.instructions);
    uint64_t array = python_word(code, layout->code.copies); /* its length comes first */
    return peek64(array + 8 * (1 + (uint64_t)peek32(frame + layout->frame.copy)));
}

static int64_t offset_in(const struct python_layout *layout, uint64_t frame, uint64_t code) {
    uint64_t field = frame + layout->frame.instruction;
    if (layout->minor >= 11) return (int64_t)(peek64(field) - instructions_of(layout, frame, code));
    return (int64_t)(int32_t)peek32(field) * (layout->minor == 10 ? INSTRUCTION_SIZE : 1);
}

uint64_t python_innermost_frame(const struct python_layout *layout, uint64_t state) {
    if (layout->thread.frame) return peek64(state + layout->thread.frame);
    return peek64(peek64(state + layout->thread.cframe) + layout->cframe.frame);
}

/* Up to 3.10 each frame has a call of the loop to itself. 3.11 flags the first frame of each, and
 * later versions put an entry frame under it, which is on the C stack. */
void python_frames_read(const struct python_layout *layout, uint64_t state,
                        struct python_frames *frames) {
    uint64_t cframe = layout->cframe.previous ? peek64(state + layout->thread.cframe) : 0;
    uint64_t address = python_innermost_frame(layout, state);
    frames->count = 0;
    for (size_t steps = 0;
         address && frames->count < LANGUAGE_MOST_FRAMES && steps < 2 * LANGUAGE_MOST_FRAMES;
         steps++, address = peek64(address + layout->frame.previous)) {
        if (layout->entry_owner && peek8(address + layout->frame.owner) >= layout->entry_owner) {
            if (frames->count) frames->all[frames->count - 1].c_frame = address;
            continue;
        }
        struct python_frame frame = {.address = address,
                                     .code = reference_at(address + layout->frame.code)};
        frame.offset = offset_in(layout, address, frame.code);
        if (!(frame.shown = shown_frame(layout, frame.code, frame.offset))) break;
        if (cframe && (layout->minor == 10 || peek8(address + layout->frame.owner - 1))) {
            frame.c_frame = cframe;
            cframe = peek64(cframe + layout->cframe.previous);
        }
        /* From 3.13 a call of a class may pass through a frame that has no source. */
        if (strcmp(frame.shown->file, "__init__")) frames->all[frames->count++] = frame;
    }
    frames->whole = !address;
}

/* Six bits at a time, the highest first. */
static uint32_t next_handler_number(struct table *table) {
    uint32_t number = 0;
    for (unsigned byte = 64; byte & 64;) {
        byte = next_byte(table);
        number = number << 6 | (byte & 63);
    }
    return number;
}

/* How much of the stack of values would be kept if an exception were raised now. */
static size_t depth_of_blocks(const struct python_layout *layout,
                              const struct python_frame *frame) {
    enum { BLOCK_SIZE = 12, BLOCK_LEVEL = 8 };
    if (layout->minor < 11) {
        uint64_t count = peek32(frame->address + layout->frame.block_count);
        return count ? peek32(frame->address + layout->frame.blocks + (count - 1) * BLOCK_SIZE +
                              BLOCK_LEVEL)
                     : 0;
    }
    uint32_t instruction = (uint32_t)(frame->offset / INSTRUCTION_SIZE);
    for (struct table table = table_at(python_field(frame->code, layout->code.handlers));
         has_more(&table);) {
        uint32_t start = next_handler_number(&table), length = next_handler_number(&table);
        next_handler_number(&table); /* where the handler is */
        uint32_t depth = next_handler_number(&table) >> 1;
        if (instruction - start < length) return depth;
    }
    return 0;
}

struct python_slots python_slots_of(const struct python_layout *layout,
                                    const struct python_frame *frame) {
    uint64_t locals = frame->address + layout->frame.locals;
    size_t stack = layout->minor >= 11
                       ? peek32(python_field(frame->code, layout->code.local_count))
                       : (peek64(frame->address + layout->frame.value_stack) - locals) / 8;
    struct python_slots slots = {.stack = stack,
                                 .end = stack +
                                        peek32(python_field(frame->code, layout->code.stack_size)),
                                 .blocks_end = stack + depth_of_blocks(layout, frame)};
    return slots.end < MOST_SLOTS && slots.blocks_end <= slots.end ? slots
                                                                   : (struct python_slots){0};
}

uint64_t python_slot(const struct python_layout *layout, const struct python_frame *frame,
                     size_t index) {
    return reference_at(frame->address + layout->frame.locals + 8 * index);
}

bool python_frame_is(const struct python_frame *frame, const char *file, const char *function) {
    const char *dot = strrchr(frame->shown->function, '.');
    return frame->shown->system && !strcmp(dot ? dot + 1 : frame->shown->function, function) &&
           strstr(frame->shown->file, file);
}
