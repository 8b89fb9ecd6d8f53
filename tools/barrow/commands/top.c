#include "commands/command.h"
#include "top/screen.h"

#include <string.h>
#include <unistd.h>

/* A verdict stops running threads for an instant, and may cost a second of CPU time. So it is found
 * only now and then, and takes at most a twentieth of a CPU. */
#define VERDICT_EVERY (10 * SECOND)
enum { VERDICT_THRIFT = 20 };

static const char *interval_text = "1";

static bool take_reading(struct screen *screen) {
    enum process_state state = screen->now.process.state;
    uint64_t switches = screen->census.switches;
    screen->before = screen->now;
    if (!reading_update(&screen->now)) return false;
    if (!screen->readings || state != screen->now.process.state)
        identity_read(&screen->identity, &screen->now.process);
    census_take(&screen->census, &screen->now);
    trends_note(&screen->trends, &screen->census);
    screen->switch_rate =
        reading_rate(&screen->before, &screen->now, switches, screen->census.switches);
    screen->history[screen->readings++ % HISTORY] = reading_program_threads(&screen->now);
    return true;
}

/* True if there is a new one. */
static bool follow_verdict(struct screen *screen) {
    struct inquiry *inquiry = &screen->inquiry;
    int64_t age = monotonic_now() - screen->verdict_at;
    bool is_due = age >= VERDICT_EVERY && age >= VERDICT_THRIFT * inquiry->cpu_time;
    if (!inquiry->child && (is_due || !screen->verdict_at))
        inquiry_start(inquiry, screen->now.process.pid);
    if (!inquiry->child || !inquiry_finish(inquiry, 0)) return false;
    json_object *verdict = inquiry_verdict(inquiry->answer);
    const char *text = json_object_get_string(json_object_object_get(verdict, "text")),
               *kind = json_object_get_string(json_object_object_get(verdict, "kind"));
    snprintf(screen->verdict, sizeof screen->verdict, "%s", text ?: inquiry->error);
    screen->verdict_pair = !kind || !strcmp(kind, "unknown") ? PAIR_WARNING
                           : !strcmp(kind, "healthy")        ? PAIR_GOOD
                                                             : PAIR_BAD;
    screen->verdict_at = monotonic_now();
    json_object_put(inquiry->answer);
    return true;
}

/* False if the user quits, or the terminal has gone. */
static bool show_for_a_while(struct screen *screen) {
    bool changed = true;
    for (int64_t end = monotonic_now() + screen->interval, now; (now = monotonic_now()) < end;) {
        if (follow_verdict(screen) || changed) screen_draw(screen);
        int64_t left = (end - now) / MILLISECOND + 1;
        timeout(left < 200 ? (int)left : 200);
        int key = getch();
        if (key == 'q' || key == 'Q' || !isatty(STDIN_FILENO)) return false;
        if (key == 'c' || key == 'C') screen->by_cpu = !screen->by_cpu;
        if (key == '\t') screen->view = (screen->view + 1) % (VIEW_SCHEDULER + 1);
        changed = key != ERR; /* a resize is a key too */
    }
    return true;
}

static int top(char **operands) {
    static struct screen screen = {.verdict = "Looking..."};
    screen.interval = command_parse_seconds("--interval", interval_text);
    process_open(&screen.now.process, operands[0]);
    screen_start();
    bool alive;
    while ((alive = take_reading(&screen)) && show_for_a_while(&screen)) continue;
    inquiry_cancel(&screen.inquiry);
    endwin();
    if (!alive) say("process %d has exited", screen.now.process.pid);
    return 0;
}

const struct command top_command = {
    .name = "top",
    .operands = "PID",
    .summary = "Show a process's threads, its verdict and its scheduler, live",
    .examples = "  barrow top $(pidof server)\n  barrow top -i 0.2 1234\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {{"interval", "SECONDS", "time between readings (1)", &interval_text, 'i'}},
    .run = top,
};
