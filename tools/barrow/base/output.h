/* Writing to stdout, for people and as JSON. */
#pragma once
#include "base/base.h"

#include <json.h>
#include <stdio.h>

enum colour { PLAIN, BOLD, FAINT, RED, GREEN, YELLOW };

/* The escape sequence, or "" unless stdout is a terminal that wants colour. */
const char *colour(enum colour which);
/* The terminal's size, or 80 by 24. */
size_t screen_columns(void);
size_t screen_rows(void);
/* Keeps rows back from screen_rows, for what will be printed afterwards. */
void output_reserve_rows(size_t count);

/* Prints a short label, and hangs the text beside it, broken at spaces to fit the screen. */
void print_wrapped(FILE *out, const char *label, const char *text);
/* Fails if anything could not be written. */
void output_flush(void);

/* NULL is written as "". */
void put_text(json_object *object, const char *key, const char *text);
void put_number(json_object *object, const char *key, uint64_t number);
void put_flag(json_object *object, const char *key, bool flag);
/* UNKNOWN_TIME is written as null. */
void put_seconds(json_object *object, const char *key, int64_t nanoseconds);
void push_text(json_object *array, const char *text);
json_object *put_array(json_object *object, const char *key);
json_object *put_object(json_object *object, const char *key);
json_object *push_object(json_object *array);
/* Prints it on one line, and frees it. */
void print_json(json_object *object);
