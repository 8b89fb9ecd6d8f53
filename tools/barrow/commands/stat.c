#include "base/output.h"
#include "base/text.h"
#include "commands/command.h"
#include "formats/prometheus.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static const char *json, *prometheus;

static void print_as_json(const struct reading *reading) {
    const struct barrow_summary *summary = &reading->summary;
    struct metric metrics[METRIC_COUNT];
    metrics_of(reading, metrics);
    json_object *object = json_object_new_object();
    put_number(object, "pid", (uint64_t)reading->process.pid);
    put_text(object, "name", reading->process.name);
    put_text(object, "state", process_state_name(reading->process.state));
    for (size_t i = 0; i < METRIC_COUNT; i++) put_number(object, metrics[i].name, metrics[i].value);
    json_object *waiting = put_object(object, "waiting"), *bounds = put_array(object, "bounds");
    for (size_t i = 0; i < BARROW_WAIT_COUNT; i++)
        put_number(waiting, wait_names[i], summary->waiting[i]);
    for (size_t i = 0; i < summary->bound_count; i++) {
        json_object *bound = push_object(bounds);
        put_text(bound, "name", text_clean(summary->bounds[i].name));
        put_number(bound, "limit", summary->bounds[i].limit);
        put_number(bound, "blocked", summary->bounds[i].blocked);
        put_number(bound, "queued", summary->bounds[i].queued);
        put_number(bound, "completed", summary->bounds[i].completed);
    }
    print_json(object);
}

/* As in vmstat, the first row's rates are averages since the start. */
static void print_row(const struct reading *before, const struct reading *now, size_t row) {
    const struct barrow_summary *s = &now->summary;
    if (row == 0 || (isatty(STDOUT_FILENO) && screen_rows() > 3 && row % (screen_rows() - 3) == 0))
        puts("----------gs--------- ---threads--- ---ps--- ------------per second------------\n"
             "    all  ready queued    all  block all idle    new   switch steal handof preem");
    printf("%7u %6u %6" PRIu64 " %6u %6u %3u %4u %6.0f %8.0f %5.0f %6.0f %5.0f\n", s->gs,
           s->runnable_gs, reading_queued_gs(now), now->process.threads, s->blocked_ms, s->maxprocs,
           s->idle_ps, RATE_OF(before, now, gs_started),
           RATE_OF(before, now, counters[BARROW_COUNT_SWITCHES]),
           RATE_OF(before, now, counters[BARROW_COUNT_STEALS]),
           RATE_OF(before, now, counters[BARROW_COUNT_HANDOFFS]),
           RATE_OF(before, now, counters[BARROW_COUNT_PREEMPTIONS]));
}

struct readings {
    struct reading *all;
    size_t count;
};

static void add_reading(void *context, struct process *process, const char *problem) {
    struct readings *readings = context;
    if (problem) say("%s", problem);
    if (process->state != PROCESS_ACTIVE) return;
    struct reading *reading = APPEND(readings->all, readings->count);
    reading->process = *process;
    if (!reading_update(reading)) readings->count--;
    *process = reading->process;
}

static size_t parse_count(const char *text) {
    char *end;
    long long count = strtoll(text, &end, 10);
    if (*end || count < 1) fail_usage("COUNT \"%s\" is not a whole number from 1 up", text);
    return (size_t)count;
}

static int stat_process(char **operands) {
    static struct reading before, now;
    if (json && prometheus) fail_usage("--json and --prometheus are two formats; choose one");
    if (!operands[0]) {
        struct readings readings = {0};
        if (!prometheus) fail_usage("stat needs PID; see barrow stat --help");
        processes_visit(add_reading, &readings);
        prometheus_print(readings.all, readings.count);
        return 0;
    }
    int64_t interval = operands[1] ? command_parse_seconds("INTERVAL", operands[1]) : 0;
    size_t rows = !interval ? 1 : operands[2] ? parse_count(operands[2]) : SIZE_MAX;
    process_open_active(&now.process, operands[0]);
    process_warn_if_stopped(&now.process);
    for (size_t row = 0; row < rows; row++) {
        if (row) sleep_until(monotonic_now() + interval);
        if (!reading_update(&now)) {
            say("process %d has exited", now.process.pid);
            return row == 0;
        }
        if (json)
            print_as_json(&now);
        else if (prometheus)
            prometheus_print(&now, 1);
        else
            print_row(&before, &now, row);
        output_flush();
        before = now;
    }
    return 0;
}

const struct command stat_command = {
    .name = "stat",
    .operands = "PID [INTERVAL [COUNT]]",
    .summary = "Print the scheduler's counters, in the manner of vmstat",
    .examples = "  barrow stat 1234 1\n"
                "  barrow stat --json 1234 | jq .threads\n"
                "  barrow stat --prometheus >barrow.prom\n",
    .most_operands = 3,
    .flags = {JSON_FLAG(json),
              {"prometheus", NULL, "print Prometheus's text; with no PID, of every process",
               &prometheus, 0}},
    .run = stat_process,
};
