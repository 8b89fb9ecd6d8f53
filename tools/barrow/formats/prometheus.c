#include "formats/prometheus.h"

#include <inttypes.h>
#include <stdio.h>

/* The samples of a family must stand together, so each printer goes through all the processes. The
 * heading is printed before the first sample, if there is any. */
struct family {
    const char *name, *type, *help;
    bool begun;
};

/* The text has been cleaned, so it holds no line break. */
static void print_label(const char *name, const char *text) {
    printf(",%s=\"", name);
    for (; *text; text++) printf(*text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
    putchar('"');
}

static void begin_sample(struct family *family, const char *suffix, const struct survey *survey) {
    if (!family->begun)
        printf("# HELP barrow_%s %s.\n# TYPE barrow_%s %s\n", family->name, family->help,
               family->name, family->type);
    family->begun = true;
    printf("barrow_%s%s{pid=\"%d\"", family->name, suffix, survey->reading.process.pid);
    print_label("name", survey->reading.process.name);
}

static void end_sample(uint64_t value) { printf("} %" PRIu64 "\n", value); }
static void end_with_seconds(double nanoseconds) { printf("} %.6f\n", nanoseconds / SECOND); }

static void print_identities(const struct survey *all, size_t count) {
    struct family info = {"info", "gauge", "Where a process runs, and why it is not on barrow", 0};
    for (const struct survey *survey = all; survey < all + count; survey++) {
        begin_sample(&info, "", survey);
        print_label("state", process_state_name(survey->reading.process.state));
        print_label("reason", survey->identity.reason);
        print_label("version", survey->identity.release);
        print_label("unit", survey->identity.unit);
        print_label("cgroup", survey->identity.cgroup);
        end_sample(1);
    }
    struct family verdict = {"verdict", "gauge", "The kind of verdict that barrow why gives", 0};
    for (const struct survey *survey = all; survey < all + count; survey++) {
        if (!survey->verdict) continue;
        begin_sample(&verdict, "", survey);
        print_label("kind", survey->verdict);
        end_sample(1);
    }
}

static void print_totals(const struct survey *all, size_t count) {
    struct metric metrics[METRIC_COUNT];
    for (size_t which = 0; which < METRIC_COUNT; which++) {
        struct family family = {0};
        for (const struct survey *survey = all; survey < all + count; survey++) {
            if (which >= metrics_of(&survey->reading, metrics)) continue;
            const struct metric *metric = &metrics[which];
            family.name = text_format("%s%s", metric->name, metric->is_counter ? "_total" : "");
            family.type = metric->is_counter ? "counter" : "gauge";
            family.help = metric->help;
            begin_sample(&family, "", survey);
            end_sample(metric->value);
        }
    }
    struct family cpu = {"cpu_seconds_total", "counter", "CPU time of the whole process", 0};
    for (const struct survey *survey = all; survey < all + count; survey++) {
        begin_sample(&cpu, "", survey);
        end_with_seconds((double)survey->reading.cpu_time);
    }
}

static void print_waits(const struct survey *all, size_t count) {
    struct family parked = {"waiting_gs", "gauge", "Parked Gs, by reason", 0};
    for (const struct survey *survey = all; survey < all + count; survey++)
        for (size_t wait = 0; reading_is_active(&survey->reading) && wait < BARROW_WAIT_COUNT;
             wait++) {
            begin_sample(&parked, "", survey);
            print_label("reason", wait_names[wait]);
            end_sample(survey->reading.summary.waiting[wait]);
        }
    struct family waiting = {"waiting_threads", "gauge",
                             "The program's threads that wait, by reason, on barrow or not", 0};
    for (const struct survey *survey = all; survey < all + count; survey++)
        for (enum activity activity = ACTIVITY_LOCK; activity < ACTIVITY_COUNT; activity++) {
            begin_sample(&waiting, "", survey);
            print_label("reason", activity_names[activity]);
            end_sample(census_total(&survey->census, activity).count);
        }
    struct family oldest = {"oldest_wait_seconds", "gauge",
                            "The longest of the waits that go on now, by reason", 0};
    for (const struct survey *survey = all; survey < all + count; survey++)
        for (enum activity activity = ACTIVITY_LOCK; activity < ACTIVITY_COUNT; activity++) {
            struct crowd total = census_total(&survey->census, activity);
            if (total.count && total.longest_wait == UNKNOWN_TIME) continue;
            begin_sample(&oldest, "", survey);
            print_label("reason", activity_names[activity]);
            end_with_seconds(total.count ? (double)total.longest_wait : 0);
        }
}

static void print_delays(const struct survey *all, size_t count) {
    struct family family = {"scheduling_delay_seconds", "histogram",
                            "How long runnable Gs waited for a P, estimated from a sample", 0};
    for (const struct survey *survey = all; survey < all + count; survey++) {
        if (!reading_is_active(&survey->reading)) continue;
        const struct barrow_delays *delays = &survey->reading.summary.delays;
        uint64_t total = 0;
        for (int i = 0; i < BARROW_DELAY_BUCKETS; i++) {
            begin_sample(&family, "_bucket", survey);
            print_label("le", i == BARROW_DELAY_BUCKETS - 1
                                  ? "+Inf"
                                  : text_format("%.7g", (double)BARROW_DELAY_LIMIT(i) / SECOND));
            end_sample(total += delays->buckets[i]);
        }
        begin_sample(&family, "_sum", survey);
        end_with_seconds((double)delays->sum);
        begin_sample(&family, "_count", survey);
        end_sample(total);
    }
}

static void print_bounds(const struct survey *all, size_t count) {
    struct family families[] = {
        {"bound_limit", "gauge",
         "Most kernel threads that may block on a filesystem or kind of call", 0},
        {"bound_blocked_threads", "gauge", "Kernel threads blocked there", 0},
        {"bound_queued_gs", "gauge", "Gs queued there", 0},
        {"bound_completed_calls_total", "counter", "Slow calls completed there", 0}};
    for (size_t which = 0; which < COUNT_OF(families); which++) {
        for (const struct survey *survey = all; survey < all + count; survey++)
            for (size_t i = 0; i < survey->reading.summary.bound_count; i++) {
                const struct barrow_bound *bound = &survey->reading.summary.bounds[i];
                begin_sample(&families[which], "", survey);
                print_label("bound", text_clean(bound->name));
                /* Two filesystems may have been mounted at one point. */
                printf(",device=\"%" PRIu64 ":%" PRIu32 "\"", bound->device >> 32,
                       (uint32_t)bound->device);
                end_sample((uint64_t[]){bound->limit, bound->blocked, bound->queued,
                                        bound->completed}[which]);
            }
    }
}

void prometheus_print(const struct survey *surveys, size_t count) {
    print_identities(surveys, count);
    print_totals(surveys, count);
    print_waits(surveys, count);
    print_delays(surveys, count);
    print_bounds(surveys, count);
}
