#include "languages/java/objects.h"

#include "base/text.h"
#include "languages/peek.h"

#include <string.h>

enum { ARRAY_DATA = 4, MOST_ANCESTORS = 64, STATIC = 8 };

struct field {
    const char *name;
    uint32_t offset;
    bool is_static, is_reference;
};

struct fields {
    struct field *all;
    size_t count;
};

static const char *symbol_text(const struct java_layout *layout, uint64_t symbol) {
    char text[PEEK_LONGEST_TEXT + 1];
    size_t length = peek16(symbol + layout->symbol_length);
    if (length > PEEK_LONGEST_TEXT) length = PEEK_LONGEST_TEXT;
    peek_bytes(symbol + layout->symbol_text, text, length);
    text[length] = '\0';
    for (char *slash = text; (slash = strchr(slash, '/'));) *slash = '.';
    return text_clean(text);
}

const char *java_constant_text(const struct java_layout *layout, uint64_t constants,
                               unsigned index) {
    uint64_t symbol = index ? peek64(constants + layout->constants_size + 8 * (uint64_t)index) : 0;
    return symbol_text(layout, symbol & ~UINT64_C(1));
}

const char *java_class_name(const struct java_layout *layout, uint64_t class) {
    return symbol_text(layout, peek64(class + layout->class_name));
}

uint64_t java_class_of(const struct java_layout *layout, uint64_t object) {
    if (!layout->narrow_classes) return peek64(object + layout->object_class);
    uint64_t narrow = layout->compact_headers ? peek64(object) >> layout->header_class_shift % 64
                                              : peek32(object + layout->object_class);
    return narrow ? peek64(layout->class_base) + (narrow << peek32(layout->class_shift) % 64) : 0;
}

uint64_t java_class_of_mirror(const struct java_layout *layout, uint64_t mirror) {
    return peek64(mirror + peek32(layout->mirror_class));
}

/* The generational ZGC keeps an address above one of four bits, whichever is set. */
uint64_t java_object_at(const struct java_layout *layout, uint64_t address) {
    enum { COLOUR_SHIFT = 12, COLOURS = 0xf };
    uint64_t word = peek64(address);
    if (!layout->coloured_references) return word;
    unsigned colour = word >> COLOUR_SHIFT & COLOURS;
    return colour ? word >> (COLOUR_SHIFT + 1 + __builtin_ctz(colour)) : 0;
}

static uint64_t reference_at(const struct java_layout *layout, uint64_t field) {
    if (!layout->narrow_references) return java_object_at(layout, field);
    uint64_t narrow = peek32(field);
    return narrow
               ? peek64(layout->reference_base) + (narrow << peek32(layout->reference_shift) % 64)
               : 0;
}

struct field_record {
    uint32_t name, type, offset, access;
};

static void add_field(const struct java_layout *layout, uint64_t class, struct field_record record,
                      struct fields *fields) {
    uint64_t constants = peek64(class + layout->class_constants);
    char type = *java_constant_text(layout, constants, record.type);
    *APPEND(fields->all, fields->count) =
        (struct field){java_constant_text(layout, constants, record.name), record.offset,
                       record.access & STATIC, type == 'L' || type == '['};
}

/* Up to 20, each field is six 16-bit numbers. */
static void read_field_array(const struct java_layout *layout, uint64_t class,
                             struct fields *fields) {
    enum { ACCESS, NAME, TYPE, OFFSET = 4, SLOTS = 6, OFFSET_SHIFT = 2 };
    uint64_t array = peek64(class + layout->class_fields) + ARRAY_DATA;
    uint16_t slots[SLOTS];
    for (size_t i = 0, count = peek16(class + layout->class_field_count);
         i < count && peek_bytes(array + i * sizeof slots, slots, sizeof slots); i++) {
        uint32_t offset = (slots[OFFSET] | (uint32_t)slots[OFFSET + 1] << 16) >> OFFSET_SHIFT;
        add_field(layout, class,
                  (struct field_record){slots[NAME], slots[TYPE], offset, slots[ACCESS]}, fields);
    }
}

/* From 21, each is five compressed numbers, of which the last says how many more follow. */
static void read_field_stream(const struct java_layout *layout, uint64_t class,
                              struct fields *fields) {
    enum { INITIALIZED = 1 << 0, GENERIC = 1 << 2, CONTENDED = 1 << 4 };
    uint64_t stream = peek64(class + layout->class_field_stream) + ARRAY_DATA;
    uint32_t count = java_next_number(layout, &stream);
    java_next_number(layout, &stream); /* the count of the machine's own fields, which come last */
    for (uint32_t i = 0; i < count && count <= UINT16_MAX; i++) {
        uint32_t n[5];
        for (size_t j = 0; j < COUNT_OF(n); j++) n[j] = java_next_number(layout, &stream);
        add_field(layout, class, (struct field_record){n[0], n[1], n[2], n[3]}, fields);
        for (int more = __builtin_popcount(n[4] & (INITIALIZED | GENERIC | CONTENDED)); more;
             more--)
            java_next_number(layout, &stream);
    }
}

static const struct fields *fields_of(const struct java_layout *layout, uint64_t class) {
    static struct map known;
    struct map_entry *entry = map_insert(&known, &class, sizeof class);
    if (entry->value) return entry->value;
    struct fields *fields = entry->value = allocate(1, sizeof *fields);
    bool has_instances = (int32_t)peek32(class + layout->class_layout) > 0; /* and is no array */
    if (has_instances && *java_class_name(layout, class))
        (layout->class_field_stream ? read_field_stream : read_field_array)(layout, class, fields);
    return fields;
}

/* A subclass of the program's may have a field of the same name, so the oldest ancestor's wins. */
uint64_t java_field(const struct java_layout *layout, uint64_t object, const char *name) {
    uint64_t found = 0, class = java_class_of(layout, object);
    for (int i = 0; class && i < MOST_ANCESTORS; i++, class = peek64(class + layout->class_super)) {
        const struct fields *fields = fields_of(layout, class);
        for (size_t j = 0; j < fields->count; j++)
            if (!fields->all[j].is_static && !strcmp(fields->all[j].name, name))
                found = object + fields->all[j].offset;
    }
    return found;
}

uint64_t java_object_field(const struct java_layout *layout, uint64_t object, const char *name) {
    return reference_at(layout, java_field(layout, object, name));
}

const char *java_static_name_of(const struct java_layout *layout, uint64_t class, uint64_t object) {
    const struct fields *fields = fields_of(layout, class);
    uint64_t handle = class + layout->class_mirror;
    uint64_t mirror = java_object_at(layout, layout->version == 8 ? handle : peek64(handle));
    for (const struct field *field = fields->all; field < fields->all + fields->count; field++) {
        if (!field->is_static || !field->is_reference) continue;
        uint64_t value = reference_at(layout, mirror + field->offset);
        if (value == object || java_object_field(layout, value, "sync") == object)
            return field->name;
    }
    return "";
}

const char *java_string(const struct java_layout *layout, uint64_t string) {
    uint64_t bytes = java_object_field(layout, string, "value");
    uint64_t length = bytes + (layout->compact_headers ? 8 : layout->narrow_classes ? 12 : 16);
    /* An array's class knows where its elements begin. */
    uint8_t header = (uint8_t)(peek32(java_class_of(layout, bytes) + layout->class_layout) >> 16);
    if (layout->version == 8) return peek_characters(bytes + header, peek32(length), 2);
    unsigned width = peek8(java_field(layout, string, "coder")) ? 2 : 1;
    return peek_characters(bytes + header, peek32(length) / width, width);
}
