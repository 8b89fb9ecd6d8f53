/* top/ draws `barrow top` with curses, and may use monitor/. Rows are formatted on the stack, since
 * text.h keeps what it makes and this may run for days. */
#pragma once
#include "monitor/identity.h"
#include "monitor/inquiry.h"
#include "top/trend.h"

#include <curses.h>

enum { PAIR_GOOD = 1, PAIR_WARNING, PAIR_BAD, PAIR_CHART };
enum { HISTORY = 1024, AFTER_LABEL = 9 };

enum view { VIEW_BOTH, VIEW_SERVICE, VIEW_SCHEDULER };

struct screen {
    struct reading before, now;
    struct census census;
    struct trends trends;
    struct identity identity;
    double switch_rate;        /* of a process that is not on barrow */
    unsigned history[HISTORY]; /* the program's threads at each of the latest readings */
    size_t readings;
    int64_t interval;

    struct inquiry inquiry;
    char verdict[1024]; /* or why there is none */
    int verdict_pair;
    int64_t verdict_at;

    enum view view;
    bool by_cpu;
    int row;
};

/* Fails with one line if there is no terminal. */
void screen_start(void);
void screen_draw(struct screen *screen);

/* For the panels. Text is cut at the right edge, where curses would wrap. */
PRINTF_LIKE(4) void screen_put(int row, int column, attr_t style, const char *format, ...);
void screen_put_title(struct screen *screen, const char *title);

/* Each panel draws from `screen->row` on, and stops before the row `end`. */
void draw_verdict(struct screen *screen, int end);
void draw_crowds(struct screen *screen, int end);
void draw_history(struct screen *screen, int end);
void draw_scheduler(struct screen *screen, int end);
/* The rows that it could fill. */
int scheduler_rows(const struct screen *screen);
