#include "base/output.h"
#include "commands/command.h"
#include "documents/fields.h"
#include "formats/prometheus.h"
#include "monitor/inquiry.h"

#include <inttypes.h>
#include <unistd.h>

static const char *json, *prometheus, *verdict;

/* A verdict mostly waits between its looks, so several are found at once. */
static void find_verdicts(struct survey *surveys, size_t count) {
    enum { AT_ONCE = 8 };
    struct inquiry inquiries[AT_ONCE];
    for (size_t i = 0; verdict && i < count + AT_ONCE; i++) {
        struct inquiry *inquiry = &inquiries[i % AT_ONCE];
        if (i >= AT_ONCE) {
            inquiry_finish(inquiry, INT64_MAX);
            if (!inquiry->answer) say("%s", inquiry->error);
            surveys[i - AT_ONCE].verdict =
                inquiry->answer ? field_text(inquiry_verdict(inquiry->answer), "kind") : NULL;
            json_object_put(inquiry->answer);
        }
        if (i < count) inquiry_start(inquiry, surveys[i].reading.process.pid);
    }
}

/* The rows of an active process need only its status file. False if it has exited. */
static bool survey_update(struct survey *survey) {
    if (!reading_update(&survey->reading)) return false;
    if (json || prometheus || !reading_is_active(&survey->reading))
        census_take(&survey->census, &survey->reading);
    if (json || prometheus) identity_read(&survey->identity, &survey->reading.process);
    return true;
}

static void put_scheduler(json_object *object, const struct barrow_summary *summary) {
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
    json_object *delays = put_array(object, "delays");
    for (int i = 0; i < BARROW_DELAY_BUCKETS; i++) {
        json_object *bucket = push_object(delays);
        if (i < BARROW_DELAY_BUCKETS - 1)
            put_number(bucket, "up_to_microseconds", BARROW_DELAY_LIMIT(i) / 1000);
        put_number(bucket, "count", summary->delays.buckets[i]);
    }
}

static void print_as_json(const struct survey *survey) {
    const struct reading *reading = &survey->reading;
    struct metric metrics[METRIC_COUNT];
    json_object *object = json_object_new_object();
    put_number(object, "pid", (uint64_t)reading->process.pid);
    put_text(object, "name", reading->process.name);
    put_text(object, "state", process_state_name(reading->process.state));
    put_text(object, "reason", survey->identity.reason);
    put_text(object, "version", survey->identity.release);
    put_text(object, "unit", survey->identity.unit);
    put_text(object, "cgroup", survey->identity.cgroup);
    if (survey->verdict) put_text(object, "verdict", survey->verdict);
    for (size_t i = 0, count = metrics_of(reading, metrics); i < count; i++)
        put_number(object, metrics[i].name, metrics[i].value);
    put_seconds(object, "cpu_seconds", reading->cpu_time);
    json_object *doing = put_object(object, "doing"),
                *oldest = put_object(object, "oldest_wait_seconds");
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        struct crowd total = census_total(&survey->census, activity);
        put_number(doing, activity_names[activity], total.count);
        if (total.longest_wait >= 0)
            put_seconds(oldest, activity_names[activity], total.longest_wait);
    }
    if (reading_is_active(reading)) {
        put_scheduler(object, &reading->summary);
    } else {
        put_number(object, "gs", 0);
        put_number(object, "switches", survey->census.switches);
    }
    print_json(object);
}

/* As in vmstat, the first row's rates are averages since the start. A native process has the same
 * columns, so that a canary can be read beside its baseline. */
static void print_row(const struct survey *earlier, const struct survey *survey, size_t row) {
    const struct reading *before = &earlier->reading, *now = &survey->reading;
    const struct barrow_summary *s = &now->summary;
    const struct census *census = &survey->census;
    if (row == 0 || (isatty(STDOUT_FILENO) && screen_rows() > 3 && row % (screen_rows() - 3) == 0))
        puts("---------gs--------- --threads-- ---ps--- -----------per second----------- -cpu\n"
             "    all ready queued   all block all idle   new  switch steal handof preem    %");
    if (reading_is_active(now))
        printf("%7u %5u %6" PRIu64 " %5u %5u %3u %4u %5.0f %7.0f %5.0f %6.0f %5.0f", s->gs,
               s->runnable_gs, reading_queued_gs(now), now->process.threads, s->blocked_ms,
               s->maxprocs, s->idle_ps, RATE_OF(before, now, gs_started),
               RATE_OF(before, now, counters[BARROW_COUNT_SWITCHES]),
               RATE_OF(before, now, counters[BARROW_COUNT_STEALS]),
               RATE_OF(before, now, counters[BARROW_COUNT_HANDOFFS]),
               RATE_OF(before, now, counters[BARROW_COUNT_PREEMPTIONS]));
    else
        printf("%7u %5u      - %5u %5u   -    - %5.0f %7.0f     -      -     -",
               now->process.threads, census_total(census, ACTIVITY_RUNNING).count,
               now->process.threads, census_total(census, ACTIVITY_FILE).count,
               reading_rate(before, now, earlier->census.threads_started, census->threads_started),
               reading_rate(before, now, earlier->census.switches, census->switches));
    printf(" %4.0f\n", 100 * reading_cpus(before, now));
}

struct surveys {
    struct survey *all;
    size_t count;
};

static void add_survey(void *context, struct process *process, const char *problem) {
    struct surveys *surveys = context;
    if (problem) say("%s", problem);
    if (!problem && process->state == PROCESS_DORMANT)
        identity_read(&(struct identity){0}, process);
    if (problem || process->state == PROCESS_DORMANT) return;
    struct survey *survey = APPEND(surveys->all, surveys->count);
    survey->reading.process = *process;
    if (!survey_update(survey)) surveys->count--;
    *process = survey->reading.process;
}

static int stat_process(char **operands) {
    static struct survey before, now;
    if (json && prometheus) fail_usage("--json and --prometheus are two formats; choose one");
    if (verdict && !json && !prometheus) fail_usage("--verdict needs --json or --prometheus");
    if (!operands[0]) {
        struct surveys surveys = {0};
        if (!prometheus) fail_usage("stat needs PID; see barrow stat --help");
        processes_visit(add_survey, &surveys);
        find_verdicts(surveys.all, surveys.count);
        prometheus_print(surveys.all, surveys.count);
        return 0;
    }
    int64_t interval = operands[1] ? command_parse_seconds("INTERVAL", operands[1]) : 0;
    size_t rows = !interval     ? 1
                  : operands[2] ? command_parse_count("COUNT", operands[2])
                                : SIZE_MAX;
    process_open(&now.reading.process, operands[0]);
    process_warn_if_stopped(&now.reading.process);
    for (size_t row = 0; row < rows; row++) {
        if (row) sleep_until(monotonic_now() + interval);
        if (!survey_update(&now)) {
            say("process %d has exited", now.reading.process.pid);
            return row == 0;
        }
        find_verdicts(&now, 1);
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
    .summary = "Print a process's counters, in the manner of vmstat",
    .examples = "  barrow stat 1234 1\n"
                "  barrow stat --json 1234 | jq .threads\n"
                "  barrow stat --prometheus >barrow.prom\n",
    .most_operands = 3,
    .flags = {JSON_FLAG(json),
              {"prometheus", NULL, "print Prometheus's text; with no PID, of every process",
               &prometheus, 0},
              {"verdict", NULL, "add the kind of why's verdict, which takes seconds", &verdict, 0}},
    .run = stat_process,
};
