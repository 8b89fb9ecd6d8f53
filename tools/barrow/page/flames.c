/* A flame graph of waits: one box for each function, as wide as the threads that are in it. */
#include "page/page.h"

#include "base/map.h"
#include "base/text.h"
#include "documents/fields.h"

#include <string.h>

enum { ROW_PIXELS = 20, MOST_ROWS = 60, NARROWEST = 2000 /* one part in this */ };

/* Texts are equal pointers if they are equal, so these two find a box. */
struct box_key {
    struct box *caller;
    const char *name;
};

struct box {
    const char *name;
    char style; /* 'p' the program's, 'l' a library's, 'w' a wait */
    double threads;
    struct box **callees;
    size_t callee_count;
};

static struct box *box_above(struct map *boxes, struct box *caller, const char *name, char style) {
    struct map_entry *entry =
        map_insert(boxes, &(struct box_key){caller, name}, sizeof(struct box_key));
    if (!entry->value) {
        struct box *box = entry->value = allocate(1, sizeof *box);
        *box = (struct box){.name = name, .style = style};
        *APPEND(caller->callees, caller->callee_count) = box;
    }
    return entry->value;
}

/* The frames in which every thread starts say nothing, nor do a library's calls of itself. A very
 * deep stack loses its outer end. Gives the rows that the group needs. */
static size_t add_group(struct map *boxes, struct box *root, json_object *group) {
    const char *origins = field_text(group, "origins"), *target = field_text(group, "target");
    double threads = (double)field_count(group, "count");
    bool has_own_code = strchr(origins, 'p');
    size_t shown[MOST_ROWS], count = 0, depth = strlen(origins);
    while (has_own_code && origins[depth - 1] == 'l') depth--;
    for (size_t i = 0; i < depth && count < MOST_ROWS; i++)
        if (!has_own_code || origins[i] != 'l' || origins[i + 1] != 'l') shown[count++] = i;

    struct box *box = root;
    root->threads += threads;
    for (size_t i = count; i-- > 0;) {
        box = box_above(boxes, box, field_item_text(group, "functions", shown[i]),
                        origins[shown[i]] == 'p' ? 'p' : 'l');
        box->threads += threads;
    }
    const char *wait =
        text_format("%s%s%s%s", field_text(group, "wait"), *target ? " on " : "", target,
                    *target && field_flag(group, "targets_differ") ? " and others" : "");
    box_above(boxes, box, wait, 'w')->threads += threads;
    return count + 2;
}

static int by_width(const void *left, const void *right) {
    const struct box *a = *(struct box *const *)left, *b = *(struct box *const *)right;
    return DESCENDING(a->threads, b->threads) ?: strcmp(a->name, b->name);
}

static void write_box(FILE *out, struct box *box, double before, size_t row, double total) {
    if (box->threads * NARROWEST < total) return;
    const char *name = html_text(box->name);
    fprintf(out,
            "<div class=\"%c\" style=\"left:%.3f%%;width:%.3f%%;bottom:%zupx\" "
            "title=\"%s: %.0f of %.0f\">%s</div>\n",
            box->style, 100 * before / total, 100 * box->threads / total, row * ROW_PIXELS, name,
            box->threads, total, box->threads * 40 < total ? "" : name);
    sort(box->callees, box->callee_count, sizeof(struct box *), by_width);
    for (size_t i = 0; i < box->callee_count; i++) {
        write_box(out, box->callees[i], before, row + 1, total);
        before += box->callees[i]->threads;
    }
}

void page_write_flames(FILE *out, json_object *dump) {
    struct map boxes = {0};
    struct box root = {.style = 'l'};
    size_t rows = 0;
    for (size_t i = 0; i < field_length(dump, "groups"); i++) {
        size_t needed = add_group(&boxes, &root, field_item(dump, "groups", i));
        if (needed > rows) rows = needed;
    }
    if (root.threads <= 0) return;
    root.name = text_format("all %.0f threads", root.threads);
    fprintf(out, "<div class=\"flames\" style=\"height:%zupx\">\n", rows * ROW_PIXELS);
    write_box(out, &root, 0, 0, root.threads);
    fputs("</div>\n", out);
    map_clear(&boxes);
}
