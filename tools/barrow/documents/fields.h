/* Reading a document that may have come from a file. Text is cleaned again, and what is missing or
 * of the wrong type reads as empty. */
#pragma once
#include "base/output.h"

const char *field_text(json_object *object, const char *key);
size_t field_count(json_object *object, const char *key);
bool field_flag(json_object *object, const char *key);
/* In nanoseconds, or UNKNOWN_TIME. */
int64_t field_seconds(json_object *object, const char *key);

size_t field_length(json_object *object, const char *key);
json_object *field_item(json_object *object, const char *key, size_t index);
const char *field_item_text(json_object *object, const char *key, size_t index);
