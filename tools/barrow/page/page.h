/* page/ writes a recording as one HTML page, and may use recording/. The page has no script and
 * fetches nothing, and all that came from the recording passes through html_text. */
#pragma once
#include "recording/reader.h"

void page_write(FILE *out, const struct recording *recording);

/* Safe between tags, and in an attribute within double quotes. */
const char *html_text(const char *text);

enum { PAGE_COLOURS = 8 }; /* the classes c0 to c7; c8 is for all the rest */

/* The looks are marked on the chart with their numbers, counted from 1. */
void page_write_chart(FILE *out, const struct recording *recording,
                      const struct saved_look *const *looks, size_t look_count);
/* `dump` is the JSON of barrow dump. */
void page_write_flames(FILE *out, json_object *dump);
/* "good", "doubt" or "bad" */
const char *page_class_of(const struct saved_look *look);
