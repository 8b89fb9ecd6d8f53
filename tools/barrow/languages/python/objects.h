/* Python's values. Each function takes any word, and gives 0 or "" unless it is what it should be.
 */
#pragma once
#include "languages/python/layout.h"

/* Comes first. A free-threaded build's objects have a longer header, which moves every field. */
void python_objects_begin(const struct python_layout *layout);
/* The address of a field, and the word there. */
uint64_t python_field(uint64_t object, unsigned offset);
uint64_t python_word(uint64_t object, unsigned offset);

/* As C code knows it: "dict", "_thread.RLock", or a class's bare name. */
const char *python_type_name(uint64_t object);
bool python_is(uint64_t object, const char *type_name);
uint64_t python_instance_size(uint64_t object);

const char *python_text(const struct python_layout *layout, uint64_t str);
/* Of an int from 0 to 2^64 - 1. */
uint64_t python_number(const struct python_layout *layout, uint64_t integer);

/* The entries of a dict, or the attributes of an instance. */
struct python_items {
    uint64_t keys, values; /* the first of each */
    unsigned key_stride, value_stride;
    size_t count;
};

struct python_items python_dict_items(const struct python_layout *layout, uint64_t dict);
struct python_items python_attributes(const struct python_layout *layout, uint64_t object);
/* A deleted item's value is 0. */
uint64_t python_key(const struct python_items *items, size_t index);
uint64_t python_value(const struct python_items *items, size_t index);

uint64_t python_lookup(const struct python_layout *layout, struct python_items items,
                       const char *key);
uint64_t python_attribute(const struct python_layout *layout, uint64_t object, const char *name);
/* The first key whose value is that object. */
const char *python_key_of(const struct python_layout *layout, struct python_items items,
                          uint64_t value);
