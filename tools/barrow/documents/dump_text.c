#include "documents/documents.h"

#include "base/text.h"
#include "documents/fields.h"

#include <string.h>

/* The letters of a group's "origins". */
enum { PROGRAM = 'p', LIBRARY = 'l', NOTE = 'n' };

static void print_heading(json_object *group) {
    printf("\n%s%s%s: %s", colour(BOLD), field_text(group, "heading"), colour(PLAIN),
           field_text(group, "wait"));
    int64_t waited = field_seconds(group, "seconds");
    const char *queued_for = field_text(group, "queued_for"),
               *locked_by = field_text(group, "locked_by"), *target = field_text(group, "target");
    if (*queued_for) printf(" for %s", queued_for);
    if (waited >= 0)
        printf(", %s%s", field_count(group, "count") > 1 ? "up to " : "", text_duration(waited));
    if (*locked_by) printf(", locked by %s", locked_by);
    if (*target)
        printf("\n  on %s%s", target, field_flag(group, "targets_differ") ? " and others" : "");
    putchar('\n');
}

static void print_frame(char origin, const char *text) {
    printf("    %s%s%s\n", colour(origin == PROGRAM ? PLAIN : FAINT), text, colour(PLAIN));
}

/* The workings of libc and the C++ library would bury the program's own frames, so a run of them
 * is shown by the one that the program called, on one row. Recursion is shown once, and the frames
 * of libc's in which every thread starts are not shown. */
static void print_briefly(json_object *group, const char *origins) {
    size_t depth = strlen(origins), repeats = 0;
    while (depth && origins[depth - 1] == LIBRARY) depth--;
    if (depth == 0) depth = strlen(origins);
    bool has_own_code = strchr(origins, PROGRAM);
    for (size_t i = 0; i < depth; i++) {
        bool last = i + 1 == depth;
        if (has_own_code && !last && origins[i] == LIBRARY && origins[i + 1] == LIBRARY) continue;
        const char *text = field_item_text(group, "stack", i);
        repeats++;
        if (!last && text == field_item_text(group, "stack", i + 1)) continue;
        if (origins[i] != PROGRAM)
            text = text_shortened(text, screen_columns() - 1 - strlen("    "));
        print_frame(origins[i], repeats > 1 ? text_format("%s, %zu times", text, repeats) : text);
        repeats = 0;
    }
}

static void print_group(json_object *group, bool all) {
    const char *origins = field_text(group, "origins"), *creator = field_text(group, "created_by");
    print_heading(group);
    if (!*origins)
        puts("    (its stack could not be read)");
    else if (!all)
        print_briefly(group, origins);
    else
        for (size_t i = 0; origins[i]; i++)
            print_frame(origins[i], field_item_text(group, "stack", i));
    if (*creator) printf("  created by %s\n", creator);
}

void dump_print(json_object *document, bool all) {
    puts(field_text(document, "summary"));
    for (size_t i = 0; i < field_length(document, "groups"); i++)
        print_group(field_item(document, "groups", i), all);
}

void dump_print_folded(json_object *document) {
    for (size_t i = 0; i < field_length(document, "groups"); i++) {
        json_object *group = field_item(document, "groups", i);
        size_t depth = field_length(group, "functions");
        if (depth == 0) fputs("[unknown]", stdout);
        while (depth-- > 0) {
            for (const char *c = field_item_text(group, "functions", depth); *c; c++)
                putchar(*c == ';' ? ':' : *c);
            if (depth) putchar(';');
        }
        printf(" %zu\n", field_count(group, "count"));
    }
}
