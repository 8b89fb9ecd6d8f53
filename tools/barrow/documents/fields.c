#include "documents/fields.h"

#include "base/text.h"

static const char *text_of(json_object *value) {
    return text_clean(json_object_is_type(value, json_type_string) ? json_object_get_string(value)
                                                                   : "");
}

const char *field_text(json_object *object, const char *key) {
    return text_of(json_object_object_get(object, key));
}

size_t field_count(json_object *object, const char *key) {
    return json_object_get_uint64(json_object_object_get(object, key));
}

bool field_flag(json_object *object, const char *key) {
    return json_object_get_boolean(json_object_object_get(object, key));
}

int64_t field_seconds(json_object *object, const char *key) {
    json_object *value = json_object_object_get(object, key);
    double seconds = json_object_get_double(value);
    return value && seconds >= 0 && seconds < 1e9 ? (int64_t)(seconds * SECOND) : UNKNOWN_TIME;
}

size_t field_length(json_object *object, const char *key) {
    json_object *array = json_object_object_get(object, key);
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *field_item(json_object *object, const char *key, size_t index) {
    if (index >= field_length(object, key)) return NULL;
    return json_object_array_get_idx(json_object_object_get(object, key), index);
}

const char *field_item_text(json_object *object, const char *key, size_t index) {
    return text_of(field_item(object, key, index));
}
