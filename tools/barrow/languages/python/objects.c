#include "languages/python/objects.h"

#include "languages/peek.h"

#include <string.h>

enum {
    TYPE_NAME = 24,
    TYPE_INSTANCE_SIZE = 32,
    TYPE_FLAGS = 168,
    TYPE_DICT_OFFSET = 288,
    STR_STATE = 32,
    INT_DIGITS = 24,
    DICT_KEYS = 32,
    DICT_VALUES = 40,
    MOST_ITEMS = 1 << 21,
};

/* Bits of a type's flags. */
enum { INLINE_VALUES = 2, MANAGED_DICT = 4, IS_INT = 24, IS_STR = 28, IS_DICT = 29, IS_TYPE = 31 };

static unsigned extra_header;

void python_objects_begin(const struct python_layout *layout) {
    extra_header = layout->is_free_threaded ? 16 : 0;
}

uint64_t python_field(uint64_t object, unsigned offset) { return object + extra_header + offset; }
uint64_t python_word(uint64_t object, unsigned offset) {
    return peek64(python_field(object, offset));
}

static bool has_flag(uint64_t type, int flag) { return python_word(type, TYPE_FLAGS) >> flag & 1; }

static uint64_t type_of(uint64_t object) {
    uint64_t type = peek_may_be_pointer(object) ? python_word(object, PYTHON_OBJECT_TYPE) : 0;
    uint64_t metatype = peek_may_be_pointer(type) ? python_word(type, PYTHON_OBJECT_TYPE) : 0;
    return peek_may_be_pointer(metatype) && has_flag(metatype, IS_TYPE) ? type : 0;
}

const char *python_type_name(uint64_t object) {
    static struct map names;
    uint64_t type = type_of(object);
    if (!type) return "";
    uint64_t name = python_word(type, TYPE_NAME), key[] = {type, name};
    struct map_entry *entry = map_insert(&names, key, sizeof key);
    if (!entry->value)
        entry->value = (void *)peek_c_string(peek_may_be_pointer(name & ~7UL) ? name : 0);
    return entry->value;
}

bool python_is(uint64_t object, const char *type_name) {
    return !strcmp(python_type_name(object), type_name);
}

uint64_t python_instance_size(uint64_t object) {
    return python_word(type_of(object), TYPE_INSTANCE_SIZE);
}

const char *python_text(const struct python_layout *layout, uint64_t str) {
    enum { WIDTH_SHIFT = 2, COMPACT = 1 << 5, ASCII = 1 << 6 };
    if (!has_flag(type_of(str), IS_STR)) return "";
    uint32_t state = peek32(python_field(str, STR_STATE)) >> layout->text_flags_shift;
    uint64_t characters =
        python_field(str, state & ASCII ? layout->ascii_text : layout->other_text);
    if (!(state & COMPACT)) characters = python_word(str, layout->other_text); /* a subclass's */
    return peek_characters(characters, python_word(str, PYTHON_OBJECT_SIZE),
                           state >> WIDTH_SHIFT & 7);
}

uint64_t python_number(const struct python_layout *layout, uint64_t integer) {
    enum { DIGIT_BITS = 30, MOST_DIGITS = 3 };
    if (!has_flag(type_of(integer), IS_INT)) return 0;
    uint64_t digits = python_word(integer, PYTHON_OBJECT_SIZE) >> (layout->minor >= 12 ? 3 : 0),
             number = 0;
    if (digits > MOST_DIGITS) return 0;
    while (digits--)
        number = number << DIGIT_BITS | peek32(python_field(integer, INT_DIGITS) + 4 * digits);
    return number;
}

/* The entries follow a header and a hash table. Each is a hash, a key and a value; but from 3.11
 * there is no hash if all keys are strings. Instances that share keys have their values apart. */
static struct python_items items_of(const struct python_layout *layout, uint64_t keys,
                                    uint64_t values) {
    struct python_items items = {.key_stride = 24};
    if (layout->minor >= 11) {
        bool has_hashes = peek8(keys + 10) == 0;
        items.count = peek64(keys + 24);
        items.keys = keys + 32 + (UINT64_C(1) << peek8(keys + 9) % 64) + (has_hashes ? 8 : 0);
        if (!has_hashes) items.key_stride = 16;
    } else {
        uint64_t slots = peek64(keys + 8);
        items.count = peek64(keys + 32);
        items.keys = keys + 40 + slots * (slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4) + 8;
    }
    items.values = values ? values + layout->values : items.keys + 8;
    items.value_stride = values ? 8 : items.key_stride;
    if (values && layout->values && items.count > peek8(values)) items.count = peek8(values);
    if (items.count > MOST_ITEMS) items.count = 0;
    return items;
}

struct python_items python_dict_items(const struct python_layout *layout, uint64_t dict) {
    if (!has_flag(type_of(dict), IS_DICT)) return (struct python_items){0};
    return items_of(layout, python_word(dict, DICT_KEYS), python_word(dict, DICT_VALUES));
}

/* From 3.11 an instance has no dict until one is asked for, only an array of values. */
struct python_items python_attributes(const struct python_layout *layout, uint64_t object) {
    enum { MANAGED = -24, VALUES_IN_3_11 = -32 };
    uint64_t type = type_of(object), values = 0;
    if (layout->minor < 11 || !has_flag(type, MANAGED_DICT)) {
        int64_t offset = (int64_t)python_word(type, TYPE_DICT_OFFSET);
        return python_dict_items(layout, offset > 0 ? peek64(object + (uint64_t)offset) : 0);
    }
    uint64_t dict = peek64(object + MANAGED + extra_header);
    if (layout->minor == 11)
        values = peek64(object + VALUES_IN_3_11);
    else if (layout->minor == 12)
        values = dict & 1 ? dict + 1 : 0;
    else if (!dict && has_flag(type, INLINE_VALUES))
        values = object + python_instance_size(object);
    if (!values) return python_dict_items(layout, dict);
    return items_of(layout, python_word(type, layout->shared_keys), values);
}

uint64_t python_key(const struct python_items *items, size_t index) {
    return peek64(items->keys + index * items->key_stride);
}

uint64_t python_value(const struct python_items *items, size_t index) {
    return peek64(items->values + index * items->value_stride);
}

uint64_t python_lookup(const struct python_layout *layout, struct python_items items,
                       const char *key) {
    size_t length = strlen(key);
    for (size_t i = 0; i < items.count; i++) {
        uint64_t found = python_key(&items, i);
        if (python_word(found, PYTHON_OBJECT_SIZE) == length &&
            !strcmp(python_text(layout, found), key))
            return python_value(&items, i);
    }
    return 0;
}

uint64_t python_attribute(const struct python_layout *layout, uint64_t object, const char *name) {
    return python_lookup(layout, python_attributes(layout, object), name);
}

const char *python_key_of(const struct python_layout *layout, struct python_items items,
                          uint64_t value) {
    for (size_t i = 0; i < items.count; i++)
        if (python_value(&items, i) == value) return python_text(layout, python_key(&items, i));
    return "";
}
