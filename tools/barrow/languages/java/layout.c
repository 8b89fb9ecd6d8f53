#include "languages/java/layout.h"

#include "base/text.h"
#include "languages/peek.h"
#include "stacks/symbols.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ENTRIES = 1 << 14 };

struct tables {
    const struct modules *modules;
    const struct module *module;
    struct map values; /* each is one more than it stands for, so that 0 can be told from none */
};

/* The tables are described by variables such as gHotSpotVMStructEntryArrayStride. */
static uint64_t exported(const struct tables *tables, const char *table, const char *suffix) {
    return peek64(symbols_find(tables->modules, tables->module,
                               text_format("gHotSpotVM%s%s", table, suffix)));
}

static void add_value(struct tables *tables, const char *key, uint64_t value) {
    map_insert(&tables->values, key, strlen(key))->value = (void *)(value + 1);
}

static void read_fields(struct tables *tables) {
    uint64_t entry = exported(tables, "Struct", "s");
    uint64_t stride = exported(tables, "Struct", "EntryArrayStride");
    uint64_t type = exported(tables, "Struct", "EntryTypeNameOffset");
    uint64_t field = exported(tables, "Struct", "EntryFieldNameOffset");
    uint64_t is_static = exported(tables, "Struct", "EntryIsStaticOffset");
    uint64_t offset = exported(tables, "Struct", "EntryOffsetOffset");
    uint64_t address = exported(tables, "Struct", "EntryAddressOffset");
    for (int i = 0; i < MOST_ENTRIES && peek64(entry + type); i++, entry += stride)
        add_value(tables,
                  text_format("%s::%s", peek_c_string(peek64(entry + type)),
                              peek_c_string(peek64(entry + field))),
                  peek64(entry + (peek32(entry + is_static) ? address : offset)));
}

static void read_numbers(struct tables *tables, const char *table, const char *prefix,
                         const char *name_column, const char *value_column) {
    uint64_t entry = exported(tables, table, "s"),
             stride = exported(tables, table, "EntryArrayStride");
    uint64_t name = exported(tables, table, name_column),
             value = exported(tables, table, value_column);
    for (int i = 0; i < MOST_ENTRIES && peek64(entry + name); i++, entry += stride)
        add_value(tables, text_format("%s%s", prefix, peek_c_string(peek64(entry + name))),
                  (uint64_t)(int32_t)peek32(entry + value));
}

static bool look_up(const struct tables *tables, const char *const *keys, uint64_t *value) {
    for (; *keys; keys++) {
        uint64_t found = (uint64_t)map_find(&tables->values, *keys, strlen(*keys));
        if (!found) continue;
        *value = found - 1;
        return true;
    }
    return false;
}

/* Gives the first key that is needed and missing, or NULL. */
static const char *fill(const struct tables *tables, struct java_layout *layout) {
    static const struct {
        size_t place;
        bool is_needed;
        const char *keys[4];
    } wanted[] = {
#define NEEDS(name, ...) {offsetof(struct java_layout, name), true, {__VA_ARGS__}},
#define MAY_HAVE(name, ...) {offsetof(struct java_layout, name), false, {__VA_ARGS__}},
#include "languages/java/layout.def"
    };
    const char *missing = NULL;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        uint64_t *value = (uint64_t *)((char *)layout + wanted[i].place);
        if (!look_up(tables, wanted[i].keys, value) && wanted[i].is_needed && !missing)
            missing = wanted[i].keys[0];
    }
    return missing;
}

/* Of a boolean -XX option; `otherwise` if this version has none of that name. */
static bool option(const struct java_layout *layout, const char *name, bool otherwise) {
    char found[32];
    size_t size = strlen(name) + 1;
    uint64_t flag = peek64(layout->flags), count = peek64(layout->flag_count);
    for (uint64_t i = 0; i < count && i < MOST_ENTRIES; i++, flag += layout->flag_size)
        if (peek_bytes(peek64(flag + layout->flag_name), found, size) && !memcmp(found, name, size))
            return peek8(peek64(flag + layout->flag_value));
    return otherwise;
}

const char *java_layout_read(const struct modules *modules, const struct module *module,
                             struct java_layout *layout) {
    struct tables tables = {modules, module, {0}};
    if (!exported(&tables, "Struct", "s"))
        return "this Java is not HotSpot, or its libjvm.so cannot be read";
    read_fields(&tables);
    read_numbers(&tables, "Type", "sizeof ", "EntryTypeNameOffset", "EntrySizeOffset");
    read_numbers(&tables, "IntConstant", "", "EntryNameOffset", "EntryValueOffset");
    read_numbers(&tables, "LongConstant", "", "EntryNameOffset", "EntryValueOffset");
    const char *missing = fill(&tables, layout);
    map_clear(&tables.values);

    layout->version = (int)peek32(layout->release);
    /* Up to 8 this is HotSpot's own number, which ran to 25, and the flags had another name. */
    if (!layout->modern_flags && layout->version > JAVA_OLDEST) layout->version -= 25 - 8;
    if (layout->version != 8 && (layout->version < JAVA_OLDEST || layout->version > JAVA_NEWEST))
        return text_format("this is Java %d, and barrow knows 8, and %d to %d", layout->version,
                           JAVA_OLDEST, JAVA_NEWEST);
    if (missing)
        return text_format("this Java %d does not say where %s is", layout->version, missing);
    layout->narrow_references = option(layout, "UseCompressedOops", false);
    layout->narrow_classes = option(layout, "UseCompressedClassPointers", true);
    layout->compact_headers = option(layout, "UseCompactObjectHeaders", false);
    layout->coloured_references =
        option(layout, "UseZGC", false) && option(layout, "ZGenerational", layout->version > 21);
    return NULL;
}

/* Each byte is worth 64 times the one before it, and the last is under 192. From 20 no byte is 0:
 * each stands for one less. */
uint32_t java_next_number(const struct java_layout *layout, uint64_t *stream) {
    uint32_t number = 0;
    for (unsigned shift = 0, byte = 255; byte >= 192 && shift <= 24; shift += 6) {
        byte = peek8((*stream)++);
        number += (byte - (byte && layout->version >= 20)) << shift;
    }
    return number;
}
