/* The verdict, then the evidence, then the cure. Lesser things are dropped until it fits. */
#include "documents/documents.h"

#include "base/map.h"
#include "base/text.h"
#include "documents/fields.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_CAUSES = 12,
    LEAST_CAUSES = 3,
    MOST_FINDINGS = 4,
    MOST_WITNESSES = 3,
    NOISE_RATIO = 200,
    FEW_SPARE_THREADS = 8,
};

struct list {
    json_object **items;
    size_t count, shown;
};

struct page {
    json_object *document, *verdict;
    bool all;
    size_t stack_rows;
    struct list links, also, findings, causes;
};

static void print_heading(FILE *out, enum colour which, const char *label, const char *text) {
    fputs(colour(which), out);
    print_wrapped(out, label, text);
    fputs(colour(PLAIN), out);
}

/* Whole frames are dropped from the outer end, to fit the rows that a stack may have. */
static void print_stack(FILE *out, const struct page *page, const char *label, const char *stack) {
    static const char between[] = " < ", more[] = " < ...";
    size_t room = screen_columns() - 1 - strlen(label);
    /* A second row is not filled to its end, since rows break at spaces. */
    if (page->stack_rows > 1) room += room * 2 / 3;
    if (!*stack) return;
    if (!page->all && strlen(stack) > room) {
        const char *end = strstr(stack, between) ?: stack + strlen(stack);
        for (const char *next = end; next && (size_t)(next - stack) + strlen(more) <= room;
             next = strstr(next + 1, between))
            end = next;
        stack = text_shortened(text_format("%.*s%s", (int)(end - stack), stack, *end ? more : ""),
                               room);
    }
    print_wrapped(out, label, stack);
}

static void print_threads(FILE *out, const struct page *page, json_object *threads,
                          const char *target_key) {
    const char *target = field_text(threads, target_key);
    print_heading(out, BOLD, "", field_text(threads, "text"));
    if (*target) print_wrapped(out, "  on ", target);
    print_stack(out, page, "  at ", field_text(threads, "at"));
}

static void print_finding(FILE *out, const struct page *page, json_object *finding) {
    size_t count = field_length(finding, "witnesses");
    print_heading(out, YELLOW, "", field_text(finding, "text"));
    for (size_t i = 0; i < count; i++) {
        json_object *witness = field_item(finding, "witnesses", i);
        const char *role = field_text(witness, "role");
        if (i == MOST_WITNESSES && !page->all) {
            fprintf(out, "  and %zu more\n", count - i);
            break;
        }
        bool is_one_word = !strchr(role, ' ') && strlen(role) < 16;
        if (!is_one_word) print_wrapped(out, "  ", role);
        print_stack(out, page, is_one_word ? text_format("  %s at ", role) : "    at ",
                    field_text(witness, "at"));
    }
}

static void print_counts(FILE *out, json_object *document) {
    size_t parked = field_count(document, "parked"), runnable = field_count(document, "runnable"),
           spare = field_count(document, "spare_threads");
    print_wrapped(out, "", field_text(document, "summary"));
    if (parked || runnable) {
        fprintf(out, "Parked, holding no kernel thread: %s.", text_count(parked, "G"));
        if (runnable) fprintf(out, " Waiting for a P: %s.", text_count(runnable, "G"));
        fputc('\n', out);
    }
    if (spare > field_count(document, "maxprocs") + FEW_SPARE_THREADS)
        fprintf(out, "Idle, and kept a few seconds for reuse: %s.\n",
                text_count(spare, "kernel thread"));
}

static void advise(FILE *out, struct map *given, json_object *source) {
    const char *advice = field_text(source, "advice");
    size_t before = given->count;
    if (*advice) map_insert(given, advice, strlen(advice));
    if (given->count > before && !before) fputc('\n', out);
    if (given->count > before) print_wrapped(out, before ? "        " : "Advice: ", advice);
}

static void print_advice(FILE *out, const struct page *page) {
    struct map given = {0};
    const char *saving = field_text(page->document, "saving");
    advise(out, &given, page->verdict);
    for (size_t i = 0; page->all && i < page->also.shown; i++)
        advise(out, &given, page->also.items[i]);
    for (size_t i = 0; i < page->findings.shown; i++) advise(out, &given, page->findings.items[i]);
    /* What merely holds kernel threads needs no cure of its own beside a verdict, unless it queues.
     */
    if (page->causes.shown && (page->all || field_count(page->causes.items[0], "queued")))
        advise(out, &given, page->causes.items[0]);
    if (*saving && !given.count) fputc('\n', out);
    if (*saving) print_wrapped(out, "", saving);
    map_clear(&given);
}

static size_t hidden_in(const struct list *list) { return list->count - list->shown; }

static void print_page(FILE *out, const struct page *page) {
    bool healthy = !strcmp(field_text(page->verdict, "kind"), "healthy");
    print_heading(out, healthy ? GREEN : RED, "", field_text(page->verdict, "text"));
    for (size_t i = 0; i < page->also.shown; i++)
        print_heading(out, YELLOW, "Also: ", field_text(page->also.items[i], "text"));
    fputc('\n', out);
    print_counts(out, page->document);
    for (size_t i = 0; i < page->links.shown; i++)
        print_threads(out, page, page->links.items[i], "target");
    for (size_t i = 0; i < page->causes.shown; i++)
        print_threads(out, page, page->causes.items[i], "on");
    for (size_t i = 0; i < page->findings.shown; i++)
        print_finding(out, page, page->findings.items[i]);
    size_t hidden = hidden_in(&page->links) + hidden_in(&page->also) + hidden_in(&page->findings) +
                    hidden_in(&page->causes);
    if (hidden) print_heading(out, FAINT, "", text_format("(%zu more with --all)", hidden));
    print_advice(out, page);
}

/* One row is left for the prompt. */
static bool fits_screen(const struct page *page) {
    char *text;
    size_t size, rows = 0;
    FILE *draft = open_memstream(&text, &size);
    if (!draft) return true;
    print_page(draft, page);
    fclose(draft);
    for (size_t i = 0; i < size; i++) rows += text[i] == '\n';
    free(text);
    return rows < screen_rows();
}

static size_t involved_in(json_object *cause) {
    return field_count(cause, "threads") + field_count(cause, "queued");
}

static void show_at_most(struct list *list, size_t most) {
    if (list->shown > most) list->shown = most;
}

static void trim_to_screen(struct page *page) {
    struct list *causes = &page->causes;
    size_t total = field_count(page->document, "gs") ?: field_count(page->document, "threads");
    show_at_most(causes, MOST_CAUSES);
    show_at_most(&page->findings, MOST_FINDINGS);
    show_at_most(&page->also, MOST_FINDINGS);
    while (causes->shown && involved_in(causes->items[causes->shown - 1]) * NOISE_RATIO < total)
        causes->shown--;
    if (!fits_screen(page)) page->stack_rows = 1;
    const struct {
        struct list *list;
        size_t kept;
    } cuts[] = {{causes, LEAST_CAUSES},
                {&page->findings, 1},
                {&page->also, 1},
                {causes, 1},
                {causes, 0},
                {&page->findings, 0},
                {&page->links, 2},
                {&page->also, 0},
                {&page->links, 0}};
    for (size_t i = 0; i < COUNT_OF(cuts); i++)
        while (cuts[i].list->shown > cuts[i].kept && !fits_screen(page)) cuts[i].list->shown--;
}

/* What the verdict has said is not said again. */
static struct list list_of(json_object *object, const char *key) {
    struct list list = {0};
    for (size_t i = 0; i < field_length(object, key); i++)
        if (!field_flag(field_item(object, key, i), "in_verdict"))
            *APPEND(list.items, list.count) = field_item(object, key, i);
    list.shown = list.count;
    return list;
}

/* To a reader, a long queue matters more than a cause that holds a few threads. */
static int by_threads_involved(const void *left, const void *right) {
    return DESCENDING(involved_in(*(json_object *const *)left),
                      involved_in(*(json_object *const *)right));
}

void why_print(json_object *document, bool all) {
    json_object *verdict = json_object_object_get(document, "verdict");
    struct page page = {.document = document,
                        .verdict = verdict,
                        .all = all,
                        .stack_rows = 2,
                        .links = list_of(verdict, "chain"),
                        .also = list_of(document, "also"),
                        .findings = list_of(document, "findings"),
                        .causes = list_of(document, "causes")};
    sort(page.causes.items, page.causes.count, sizeof(json_object *), by_threads_involved);
    if (!all) trim_to_screen(&page);
    print_page(stdout, &page);
}
