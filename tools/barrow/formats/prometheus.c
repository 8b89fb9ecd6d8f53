#include "formats/prometheus.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

/* The text has been cleaned, so it holds no line break. */
static void print_label(const char *name, const char *text) {
    printf(",%s=\"", name);
    for (; *text; text++) printf(*text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
    putchar('"');
}

static const char *begin_family(const struct metric *metric) {
    const char *name = text_format("barrow_%s%s", metric->name, metric->is_counter ? "_total" : "");
    printf("# HELP %s %s.\n# TYPE %s %s\n", name, metric->help, name,
           metric->is_counter ? "counter" : "gauge");
    return name;
}

static void begin_sample(const char *family, const struct reading *reading) {
    printf("%s{pid=\"%d\"", family, reading->process.pid);
    print_label("name", reading->process.name);
}

static void end_sample(uint64_t value) { printf("} %" PRIu64 "\n", value); }

static void print_waits(const struct reading *readings, size_t count) {
    const char *family =
        begin_family(&(struct metric){"waiting_gs", "Parked Gs, by reason", false, 0});
    for (const struct reading *reading = readings; reading < readings + count; reading++)
        for (size_t wait = 0; wait < BARROW_WAIT_COUNT; wait++) {
            begin_sample(family, reading);
            print_label("reason", wait_names[wait]);
            end_sample(reading->summary.waiting[wait]);
        }
}

static void print_bounds(const struct reading *readings, size_t count) {
    static const struct metric families[] = {
        {"bound_limit", "Most kernel threads that may block on a filesystem or kind of call", false,
         0},
        {"bound_blocked_threads", "Kernel threads blocked there", false, 0},
        {"bound_queued_gs", "Gs queued there", false, 0},
        {"bound_completed_calls", "Slow calls completed there", true, 0}};
    for (size_t which = 0; which < COUNT_OF(families); which++) {
        const char *family = begin_family(&families[which]);
        for (const struct reading *reading = readings; reading < readings + count; reading++)
            for (size_t i = 0; i < reading->summary.bound_count; i++) {
                const struct barrow_bound *bound = &reading->summary.bounds[i];
                begin_sample(family, reading);
                print_label("bound", text_clean(bound->name));
                /* Two filesystems may have been mounted at one point. */
                printf(",device=\"%" PRIu64 ":%" PRIu32 "\"", bound->device >> 32,
                       (uint32_t)bound->device);
                end_sample((uint64_t[]){bound->limit, bound->blocked, bound->queued,
                                        bound->completed}[which]);
            }
    }
}

void prometheus_print(const struct reading *readings, size_t count) {
    struct metric metrics[METRIC_COUNT];
    if (count == 0) return;
    for (size_t which = 0; which < METRIC_COUNT; which++) {
        const char *family = NULL;
        for (const struct reading *reading = readings; reading < readings + count; reading++) {
            metrics_of(reading, metrics);
            if (!family) family = begin_family(&metrics[which]);
            begin_sample(family, reading);
            end_sample(metrics[which].value);
        }
    }
    print_waits(readings, count);
    print_bounds(readings, count);
}
