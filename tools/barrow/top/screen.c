/* The terminal, the heading, and the sharing out of rows among the panels. */
#include "top/screen.h"

#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

enum { VERDICT_ROWS = 4, LEAST_CROWD_ROWS = 4, LEAST_CHART_ROWS = 4, LEAST_SCHEDULER_ROWS = 4 };

void screen_start(void) {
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
    init_pair(PAIR_BAD, COLOR_RED, -1);
    init_pair(PAIR_CHART, COLOR_CYAN, -1);
}

void screen_put(int row, int column, attr_t style, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (column >= COLS) return;
    attrset(style);
    mvaddnstr(row, column, text, COLS - column);
}

void screen_put_title(struct screen *screen, const char *title) {
    screen_put(screen->row++, 0, A_REVERSE, "%-*s", COLS, title);
}

static void draw_heading(struct screen *screen) {
    static const char keys[] = "q quits, c sorts, Tab zooms";
    const struct reading *now = &screen->now;
    int64_t seconds = now->uptime / SECOND;
    screen_put(
        screen->row, 0, A_BOLD, "%s (pid %d), on %s for %" PRId64 ":%02d:%02d%s", now->process.name,
        now->process.pid, reading_is_active(now) ? "barrow" : "kernel threads", seconds / 3600,
        (int)(seconds / 60 % 60), (int)(seconds % 60), now->process.stopped ? ", stopped" : "");
    int room = COLS - getcurx(stdscr) - 1, length = room >= (int)sizeof keys ? sizeof keys - 1 : 7;
    if (room > length && getcury(stdscr) == screen->row)
        screen_put(screen->row, COLS - length, A_DIM, "%.*s", length, keys);

    char cap[32] = "", scheduling[64];
    if (now->summary.max_gs) snprintf(cap, sizeof cap, " of at most %u", now->summary.max_gs);
    if (reading_is_active(now))
        snprintf(scheduling, sizeof scheduling, " on %u kernel threads", now->process.threads);
    else
        snprintf(scheduling, sizeof scheduling, ", %.0f switches a second", screen->switch_rate);
    unsigned threads = reading_program_threads(now);
    screen_put(++screen->row, 0, A_NORMAL, "%u thread%s%s%s, %.0f%% CPU, %.0f MiB  %s", threads,
               threads == 1 ? "" : "s", cap, scheduling, 100 * reading_cpus(&screen->before, now),
               (double)now->resident / (1 << 20), screen->identity.unit);
    if (*screen->identity.reason)
        screen_put(++screen->row, 0, COLOR_PAIR(PAIR_WARNING), "Not on barrow: %s",
                   screen->identity.reason);
    screen->row++;
}

static int least(int a, int b) { return a < b ? a : b; }

/* The crowds have the first claim to rows, then the scheduler, and the chart has the rest. */
static void draw_service(struct screen *screen, bool with_scheduler) {
    draw_verdict(screen, screen->row + (with_scheduler ? VERDICT_ROWS : 2 * VERDICT_ROWS));
    int rows = LINES - screen->row, crowds = 1 + (int)screen->census.count, scheduler = 0;
    if (with_scheduler && rows >= LEAST_CROWD_ROWS + LEAST_SCHEDULER_ROWS) {
        int spare = rows - crowds - LEAST_CHART_ROWS;
        scheduler = least(scheduler_rows(screen), spare > rows / 2 ? spare : rows / 2);
    }
    rows -= scheduler;
    int most = rows >= 3 * LEAST_CHART_ROWS ? rows - LEAST_CHART_ROWS : rows;
    draw_crowds(screen, screen->row + least(crowds, most));
    if (LINES - scheduler - screen->row >= 2) draw_history(screen, LINES - scheduler);
    screen->row = LINES - scheduler;
    if (scheduler) draw_scheduler(screen, LINES);
}

void screen_draw(struct screen *screen) {
    bool active = reading_is_active(&screen->now);
    erase();
    screen->row = 0;
    draw_heading(screen);
    if (active && screen->view == VIEW_SCHEDULER)
        draw_scheduler(screen, LINES);
    else
        draw_service(screen, active && screen->view == VIEW_BOTH);
    refresh();
}
