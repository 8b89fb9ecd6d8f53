/* Rows are formatted on the stack: text.h keeps what it makes, and this may run for days. */
#include "base/text.h"
#include "commands/command.h"
#include "monitor/metrics.h"

#include <curses.h>
#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HISTORY = 1024, P_CELL_WIDTH = 39, AXIS_WIDTH = 7, LEAST_CHART_ROWS = 4 };
enum { PAIR_GOOD = 1, PAIR_WARNING, PAIR_CHART };

static const char *interval_text = "1";

struct screen {
    struct reading before, now;
    unsigned history[HISTORY]; /* kernel threads at each of the latest readings */
    size_t readings;
    int64_t interval;
    int row;
};

/* Cut at the right edge, where curses would wrap. */
PRINTF_LIKE(4) static void put(int row, int column, attr_t style, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (column >= COLS) return;
    attrset(style);
    mvaddnstr(row, column, text, COLS - column);
}

static void put_title(struct screen *screen, const char *title) {
    put(screen->row++, 0, A_REVERSE, "%-*s", COLS, title);
}

static int begin_line(struct screen *screen, const char *label) {
    put(screen->row, 0, A_BOLD, "%s", label);
    return screen->row++;
}

static void draw_totals(struct screen *screen) {
    enum { AFTER_LABEL = 9 };
    const struct reading *before = &screen->before, *now = &screen->now;
    const struct barrow_summary *s = &now->summary;
    int64_t seconds = now->uptime / SECOND;
    put(screen->row, 0, A_BOLD, "%s (pid %d), on barrow for %" PRId64 ":%02d:%02d",
        now->process.name, now->process.pid, seconds / 3600, (int)(seconds / 60 % 60),
        (int)(seconds % 60));
    if (now->process.stopped) addnstr(", stopped", COLS - getcurx(stdscr));
    if (COLS >= 70) put(screen->row, COLS - 7, A_DIM, "q quits");
    screen->row++;
    put(begin_line(screen, "Gs"), AFTER_LABEL, A_NORMAL,
        "%u (peak %u): %u runnable (%u in the global queue), %u locked", s->gs, s->peak_gs,
        s->runnable_gs, s->global_queue, s->locked_gs);
    int row = begin_line(screen, "Waits"), column = AFTER_LABEL;
    for (size_t i = 0; i < BARROW_WAIT_COUNT; i++) {
        put(row, column, s->waiting[i] ? A_NORMAL : A_DIM, "%s %u", wait_names[i], s->waiting[i]);
        column += snprintf(NULL, 0, "%s %u  ", wait_names[i], s->waiting[i]);
    }
    unsigned running = 0;
    for (size_t i = 0; i < s->maxprocs; i++)
        running += s->ps[i].state != BARROW_P_IDLE && s->ps[i].g_tid;
    put(begin_line(screen, "Ms"), AFTER_LABEL, A_NORMAL,
        "%u (peak %u): %u running, %u blocked, %u spinning, %u polling, %u idle",
        now->process.threads, s->peak_threads, running, s->blocked_ms, s->spinning_ms,
        s->polling_ms, s->idle_ms);
    put(begin_line(screen, "Per sec"), AFTER_LABEL, A_NORMAL,
        "%.0f switches, %.0f steals, %.0f hand-offs, %.0f preemptions, %.0f new Gs",
        RATE_OF(before, now, counters[BARROW_COUNT_SWITCHES]),
        RATE_OF(before, now, counters[BARROW_COUNT_STEALS]),
        RATE_OF(before, now, counters[BARROW_COUNT_HANDOFFS]),
        RATE_OF(before, now, counters[BARROW_COUNT_PREEMPTIONS]), RATE_OF(before, now, gs_started));
    screen->row++;
}

static void draw_ps(struct screen *screen, int most_rows) {
    static const char *const states[] = {
        [BARROW_P_IDLE] = "idle", [BARROW_P_RUNNING] = "running", [BARROW_P_IN_CALL] = "in call"};
    const struct barrow_summary *s = &screen->now.summary;
    int count = (int)s->maxprocs, columns = (COLS + 1) / (P_CELL_WIDTH + 1) ?: 1;
    int shown = count <= columns * most_rows ? count : columns * most_rows - 1;
    put_title(screen, "");
    for (int i = 0; i < count && i <= shown; i++) {
        const struct barrow_p *p = &s->ps[i];
        int row = screen->row + i / columns, column = i % columns * (P_CELL_WIDTH + 1);
        char g[16] = "-";
        if (p->g_tid) snprintf(g, sizeof g, "%d", p->g_tid);
        if (i < columns)
            put(row - 1, column, A_REVERSE, "%3s %-7s %9s %6s %9s", "P", "STATE", "G", "QUEUE",
                "RUNS/S");
        if (i == shown)
            put(row, column, A_DIM, "and %d more; %u of all are idle", count - shown, s->idle_ps);
        else
            put(row, column, p->state == BARROW_P_IDLE ? A_DIM : COLOR_PAIR(PAIR_GOOD),
                "%3d %-7s %9s %6u %9.0f", i, states[p->state], g, p->queued,
                RATE_OF(&screen->before, &screen->now, ps[i].switches));
    }
    screen->row += (shown + (shown < count) + columns - 1) / columns + 1;
}

static int by_load(const void *left, const void *right) {
    const struct barrow_bound *a = *(const struct barrow_bound *const *)left;
    const struct barrow_bound *b = *(const struct barrow_bound *const *)right;
    return DESCENDING((uint64_t)a->blocked + a->queued, (uint64_t)b->blocked + b->queued) ?: DESCENDING(a->completed, b->completed) ?: DESCENDING(a, b);
}

static void draw_bounds(struct screen *screen, int most_rows) {
    const struct barrow_summary *s = &screen->now.summary;
    const struct barrow_bound *bounds[BARROW_MAX_BOUNDS];
    size_t count = 0;
    for (size_t i = 0; i < s->bound_count; i++)
        if (i >= BARROW_BOUND_FIRST_FS || s->bounds[i].blocked || s->bounds[i].queued ||
            s->bounds[i].completed)
            bounds[count++] = &s->bounds[i];
    sort(bounds, count, sizeof(struct barrow_bound *), by_load);
    put_title(screen, "BLOCKED  LIMIT  QUEUED  CALLS/S  FILESYSTEM");
    for (size_t i = 0; i < count && (int)i < most_rows; i++) {
        const struct barrow_bound *bound = bounds[i];
        put(screen->row++, 0, bound->queued ? COLOR_PAIR(PAIR_WARNING) : A_NORMAL,
            "%7u %6u %7u %8.0f  %s", bound->blocked, bound->limit ?: s->max_threads, bound->queued,
            RATE_OF(&screen->before, &screen->now, bounds[bound - s->bounds].completed),
            text_clean(bound->name));
    }
    screen->row++;
}

static void draw_history(struct screen *screen) {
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
    snprintf(title, sizeof title, "KERNEL THREADS, a column every %g s",
             (double)screen->interval / SECOND);
    put_title(screen, title);
    int height = LINES - screen->row;
    if (height < 1) return;
    put(LINES - 1, 0, A_DIM, "%6d", 0);
    put(screen->row, 0, A_DIM, "%6" PRIu64, highest);
    attrset(COLOR_PAIR(PAIR_CHART));
    for (size_t i = first; i < screen->readings; i++) {
        uint64_t left =
            (screen->history[i % HISTORY] * (uint64_t)height * 8 + highest - 1) / highest;
        for (int row = LINES - 1; left; row--, left -= left < 8 ? left : 8)
            mvaddstr(row, AXIS_WIDTH + (int)(i - first), eighths[left < 8 ? left : 8]);
    }
}

static void draw(struct screen *screen) {
    enum { FRAME_ROWS = 5 }; /* titles and gaps */
    erase();
    screen->row = 0;
    draw_totals(screen);
    int spare = LINES - screen->row - FRAME_ROWS - LEAST_CHART_ROWS;
    draw_ps(screen, spare > 3 ? spare / 2 : 1);
    draw_bounds(screen, spare > 3 ? spare - spare / 2 : 1);
    draw_history(screen);
    refresh();
}

/* Redraws at any other key, or a resize. False if the user quits, or the terminal has gone. */
static bool show_for_a_while(struct screen *screen) {
    for (int64_t end = monotonic_now() + screen->interval, now; (now = monotonic_now()) < end;) {
        draw(screen);
        timeout((int)((end - now) / MILLISECOND) + 1);
        int key = getch();
        if (key == 'q' || key == 'Q' || !isatty(STDIN_FILENO)) return false;
    }
    return true;
}

static void start_curses(void) {
    if (!isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO))
        fail("top needs a terminal; use barrow stat PID 1 in a pipe");
    setlocale(LC_CTYPE, "");
    if (!newterm(NULL, stdout, stdin))
        fail("TERM=%s is not a known terminal; try TERM=xterm", getenv("TERM") ?: "");
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    if (getenv("NO_COLOR") || start_color() == ERR || use_default_colors() == ERR) return;
    init_pair(PAIR_GOOD, COLOR_GREEN, -1);
    init_pair(PAIR_WARNING, COLOR_YELLOW, -1);
    init_pair(PAIR_CHART, COLOR_CYAN, -1);
}

static int top(char **operands) {
    static struct screen screen;
    screen.interval = command_parse_seconds("--interval", interval_text);
    process_open_active(&screen.now.process, operands[0]);
    start_curses();
    bool alive;
    while ((alive = reading_update(&screen.now))) {
        screen.history[screen.readings++ % HISTORY] = screen.now.process.threads;
        if (!show_for_a_while(&screen)) break;
        screen.before = screen.now;
    }
    endwin();
    if (!alive) say("process %d has exited", screen.now.process.pid);
    return 0;
}

const struct command top_command = {
    .name = "top",
    .operands = "PID",
    .summary = "Watch the scheduler live",
    .examples = "  barrow top $(pidof server)\n  barrow top -i 0.2 1234\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {{"interval", "SECONDS", "time between readings (1)", &interval_text, 'i'}},
    .run = top,
};
