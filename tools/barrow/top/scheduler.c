/* The panel about the scheduler: its Gs, Ms, Ps and bounds. */
#include "top/screen.h"

enum { P_CELL_WIDTH = 39, TOTAL_ROWS = 5 };

static int p_columns(void) { return (COLS + 1) / (P_CELL_WIDTH + 1) ?: 1; }

static int begin_line(struct screen *screen, const char *label) {
    screen_put(screen->row, 0, A_BOLD, "%s", label);
    return screen->row++;
}

static void draw_totals(struct screen *screen) {
    const struct reading *before = &screen->before, *now = &screen->now;
    const struct barrow_summary *s = &now->summary;
    int64_t delay = reading_delay(before, now, 0.99);
    char title[96] = "SCHEDULER";
    if (delay >= 0)
        snprintf(title, sizeof title, "SCHEDULER: 99%% of runnable Gs got a P within %.3g ms",
                 (double)delay / MILLISECOND);
    screen_put_title(screen, title);
    screen_put(begin_line(screen, "Gs"), AFTER_LABEL, A_NORMAL,
               "%u (peak %u): %u runnable (%u in the global queue), %u locked", s->gs, s->peak_gs,
               s->runnable_gs, s->global_queue, s->locked_gs);
    int row = begin_line(screen, "Waits"), column = AFTER_LABEL;
    for (size_t i = 0; i < BARROW_WAIT_COUNT; i++) {
        screen_put(row, column, s->waiting[i] ? A_NORMAL : A_DIM, "%s %u", wait_names[i],
                   s->waiting[i]);
        column += snprintf(NULL, 0, "%s %u  ", wait_names[i], s->waiting[i]);
    }
    unsigned running = 0;
    for (size_t i = 0; i < s->maxprocs; i++)
        running += s->ps[i].state != BARROW_P_IDLE && s->ps[i].g_tid;
    screen_put(begin_line(screen, "Ms"), AFTER_LABEL, A_NORMAL,
               "%u (peak %u): %u running, %u blocked, %u spinning, %u polling, %u idle",
               now->process.threads, s->peak_threads, running, s->blocked_ms, s->spinning_ms,
               s->polling_ms, s->idle_ms);
    screen_put(begin_line(screen, "Per sec"), AFTER_LABEL, A_NORMAL,
               "%.0f switches, %.0f steals, %.0f hand-offs, %.0f preemptions, %.0f new Gs",
               RATE_OF(before, now, counters[BARROW_COUNT_SWITCHES]),
               RATE_OF(before, now, counters[BARROW_COUNT_STEALS]),
               RATE_OF(before, now, counters[BARROW_COUNT_HANDOFFS]),
               RATE_OF(before, now, counters[BARROW_COUNT_PREEMPTIONS]),
               RATE_OF(before, now, gs_started));
}

static void draw_ps(struct screen *screen, int most_rows) {
    static const char *const states[] = {
        [BARROW_P_IDLE] = "idle", [BARROW_P_RUNNING] = "running", [BARROW_P_IN_CALL] = "in call"};
    const struct barrow_summary *s = &screen->now.summary;
    int count = (int)s->maxprocs, columns = p_columns();
    int shown = count <= columns * most_rows ? count : columns * most_rows - 1;
    screen->row++;
    for (int i = 0; i < count && i <= shown; i++) {
        const struct barrow_p *p = &s->ps[i];
        int row = screen->row + i / columns, column = i % columns * (P_CELL_WIDTH + 1);
        char g[16] = "-";
        if (p->g_tid) snprintf(g, sizeof g, "%d", p->g_tid);
        if (i < columns)
            screen_put(row - 1, column, A_BOLD, "%3s %-7s %9s %6s %9s", "P", "STATE", "G", "QUEUE",
                       "RUNS/S");
        if (i == shown)
            screen_put(row, column, A_DIM, "and %d more; %u of all are idle", count - shown,
                       s->idle_ps);
        else
            screen_put(row, column, p->state == BARROW_P_IDLE ? A_DIM : COLOR_PAIR(PAIR_GOOD),
                       "%3d %-7s %9s %6u %9.0f", i, states[p->state], g, p->queued,
                       RATE_OF(&screen->before, &screen->now, ps[i].switches));
    }
    screen->row += (shown + (shown < count) + columns - 1) / columns;
}

static int by_load(const void *left, const void *right) {
    const struct barrow_bound *a = *(const struct barrow_bound *const *)left;
    const struct barrow_bound *b = *(const struct barrow_bound *const *)right;
    return DESCENDING((uint64_t)a->blocked + a->queued, (uint64_t)b->blocked + b->queued) ?: DESCENDING(a->completed, b->completed) ?: DESCENDING(a, b);
}

static size_t find_bounds(const struct barrow_summary *s, const struct barrow_bound **bounds) {
    size_t count = 0;
    for (size_t i = 0; i < s->bound_count; i++)
        if (i >= BARROW_BOUND_FIRST_FS || s->bounds[i].blocked || s->bounds[i].queued ||
            s->bounds[i].completed)
            bounds[count++] = &s->bounds[i];
    return count;
}

static void draw_bounds(struct screen *screen, int most_rows) {
    const struct barrow_summary *s = &screen->now.summary;
    const struct barrow_bound *bounds[BARROW_MAX_BOUNDS];
    size_t count = find_bounds(s, bounds);
    sort(bounds, count, sizeof(struct barrow_bound *), by_load);
    screen_put(screen->row++, 0, A_BOLD, "BLOCKED  LIMIT  QUEUED  CALLS/S  FILESYSTEM");
    for (size_t i = 0; i < count && (int)i < most_rows; i++) {
        const struct barrow_bound *bound = bounds[i];
        screen_put(screen->row++, 0, bound->queued ? COLOR_PAIR(PAIR_WARNING) : A_NORMAL,
                   "%7u %6u %7u %8.0f  %s", bound->blocked, bound->limit ?: s->max_threads,
                   bound->queued,
                   RATE_OF(&screen->before, &screen->now, bounds[bound - s->bounds].completed),
                   text_clean(bound->name));
    }
}

/* With their headings. */
static int p_rows(const struct barrow_summary *s) {
    return 1 + ((int)s->maxprocs + p_columns() - 1) / p_columns();
}

static int bound_rows(const struct barrow_summary *s) {
    const struct barrow_bound *bounds[BARROW_MAX_BOUNDS];
    size_t count = find_bounds(s, bounds);
    return count ? 1 + (int)count : 0;
}

int scheduler_rows(const struct screen *screen) {
    return TOTAL_ROWS + p_rows(&screen->now.summary) + bound_rows(&screen->now.summary);
}

void draw_scheduler(struct screen *screen, int end) {
    const struct barrow_summary *s = &screen->now.summary;
    draw_totals(screen);
    int rows = end - screen->row, for_ps = rows - bound_rows(s);
    if (for_ps < rows / 2) for_ps = rows / 2;
    if (for_ps >= 2) draw_ps(screen, for_ps - 1);
    if (bound_rows(s) && end - screen->row >= 2) draw_bounds(screen, end - screen->row - 1);
}
