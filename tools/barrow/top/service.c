/* The panels about the service: its verdict, its threads, and their number over time. */
#include "top/screen.h"

#include <inttypes.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

enum { AXIS_WIDTH = 7, NAME_COLUMN = 41 };

void draw_verdict(struct screen *screen, int end) {
    char text[sizeof screen->verdict + 32];
    int64_t age = screen->verdict_at ? (monotonic_now() - screen->verdict_at) / SECOND : 0;
    snprintf(text, sizeof text, age >= 5 ? "%s (%" PRId64 " s ago)" : "%s", screen->verdict, age);
    screen_put(screen->row, 0, A_BOLD, "Verdict");
    size_t width = COLS > AFTER_LABEL + 4 ? (size_t)(COLS - AFTER_LABEL) : 4;
    for (const char *rest = text; *rest && screen->row < end; rest += strspn(rest, " ")) {
        size_t length = strlen(rest);
        bool is_cut = length > width && screen->row == end - 1;
        if (length > width) {
            size_t room = width - (is_cut ? strlen("...") : 0);
            const char *space = memrchr(rest, ' ', room + 1);
            length = space ? (size_t)(space - rest) : room;
        }
        screen_put(screen->row++, AFTER_LABEL, COLOR_PAIR(screen->verdict_pair), "%.*s%s",
                   (int)length, rest, is_cut ? "..." : "");
        rest += length;
    }
}

static int by_cpu(const void *left, const void *right) {
    const struct crowd *a = *(const struct crowd *const *)left;
    const struct crowd *b = *(const struct crowd *const *)right;
    return DESCENDING(a->cpus, b->cpus) ?: DESCENDING(b, a);
}

/* A thread that keeps a CPU busy must not be lost below idle crowds. */
static int by_count_unless_busy(const void *left, const void *right) {
    const struct crowd *a = *(const struct crowd *const *)left;
    const struct crowd *b = *(const struct crowd *const *)right;
    return DESCENDING(a->cpus >= 0.25, b->cpus >= 0.25) ?: DESCENDING(b, a);
}

static void draw_crowd(struct screen *screen, const struct crowd *crowd) {
    char growth[24] = "", oldest[24] = "";
    long grown_by = trends_growth(&screen->trends, crowd);
    int64_t seconds = crowd->longest_wait / SECOND;
    if (grown_by) snprintf(growth, sizeof growth, "%+ld", grown_by);
    if (seconds >= 2 * 3600)
        snprintf(oldest, sizeof oldest, "%" PRId64 " h", seconds / 3600);
    else if (seconds >= 120)
        snprintf(oldest, sizeof oldest, "%" PRId64 " min", seconds / 60);
    else if (seconds >= 1)
        snprintf(oldest, sizeof oldest, "%" PRId64 " s", seconds);
    screen_put(screen->row, 0, A_NORMAL, "%7u %7s %5.1f  %-8s %7s", crowd->count, "",
               100 * crowd->cpus, activity_names[crowd->activity], oldest);
    screen_put(screen->row, 8, grown_by > 0 ? COLOR_PAIR(PAIR_WARNING) : A_DIM, "%7s", growth);
    screen_put(screen->row++, NAME_COLUMN, A_NORMAL, "%s", crowd->name);
}

void draw_crowds(struct screen *screen, int end) {
    const struct census *census = &screen->census;
    const struct crowd **order = allocate(census->count, sizeof(struct crowd *));
    for (size_t i = 0; i < census->count; i++) order[i] = &census->crowds[i];
    sort(order, census->count, sizeof(struct crowd *),
         screen->by_cpu ? by_cpu : by_count_unless_busy);
    screen_put_title(screen, "THREADS  GROWTH  CPU%  WAIT      OLDEST  NAME");
    size_t shown = 0;
    unsigned hidden = 0;
    while (shown < census->count && screen->row < end - (shown + 1 < census->count))
        draw_crowd(screen, order[shown++]);
    for (size_t i = shown; i < census->count; i++) hidden += order[i]->count;
    if (hidden)
        screen_put(screen->row++, 0, A_DIM, "%7u in %zu more groups", hidden,
                   census->count - shown);
    free(order);
}

void draw_history(struct screen *screen, int end) {
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {" ", ".", ".", ".", ":", ":", ":", "#", "#"};
    const char *const *eighths = strcmp(nl_langinfo(CODESET), "UTF-8") ? plain : blocks;
    size_t width = COLS > AXIS_WIDTH ? (size_t)(COLS - AXIS_WIDTH) : 0;
    if (width > HISTORY) width = HISTORY;
    size_t first = screen->readings > width ? screen->readings - width : 0;
    uint64_t highest = 1;
    for (size_t i = first; i < screen->readings; i++)
        if (screen->history[i % HISTORY] > highest) highest = screen->history[i % HISTORY];
    char title[64];
    snprintf(title, sizeof title, "THREADS OVER TIME, a column every %g s",
             (double)screen->interval / SECOND);
    screen_put_title(screen, title);
    int height = end - screen->row;
    if (height < 1) return;
    screen_put(end - 1, 0, A_DIM, "%6d", 0);
    screen_put(screen->row, 0, A_DIM, "%6" PRIu64, highest);
    attrset(COLOR_PAIR(PAIR_CHART));
    for (size_t i = first; i < screen->readings; i++) {
        uint64_t left =
            (screen->history[i % HISTORY] * (uint64_t)height * 8 + highest - 1) / highest;
        for (int row = end - 1; left; row--, left -= left < 8 ? left : 8)
            mvaddstr(row, AXIS_WIDTH + (int)(i - first), eighths[left < 8 ? left : 8]);
    }
}
