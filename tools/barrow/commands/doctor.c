#include "barrow.h"
#include "base/output.h"
#include "base/text.h"
#include "commands/command.h"
#include "doctor/checks.h"
#include "doctor/gain.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* The estimate is not finer than this. */
#define LEAST_GAIN 1.05
#define INDENT "                  "

static const char *json, *trial, *parking, *duration = "3";

static const char *const outcome_words[] = {[OUTCOME_OK] = "ok",
                                            [OUTCOME_LIMITED] = "limited",
                                            [OUTCOME_UNKNOWN] = "unknown",
                                            [OUTCOME_FAILED] = "failed"};

static void *ask_barrow(void *active) {
    *(int *)active = barrow_active();
    return NULL;
}

static void *read_silence(void *ends) {
    char byte;
    return (void *)read(*(int *)ends, &byte, 1);
}

/* A sandbox that refuses a call with which barrow parks a G leaves each wait its kernel thread. */
static void require_parking(void) {
    enum { WAITERS = 16 };
    static int ends[2];
    struct barrow_stats stats;
    pthread_t thread;
    if (pipe(ends) != 0) return;
    for (int i = 0; i < WAITERS; i++) pthread_create(&thread, NULL, read_silence, ends);
    sleep_until(monotonic_now() + 100 * MILLISECOND);
    barrow_stats(&stats, sizeof stats);
    if (stats.blocked_threads >= WAITERS / 2) fail("each holds a kernel thread");
}

static int run_trial(void) {
    int active = 0;
    pthread_t thread;
    int error = pthread_create(&thread, NULL, ask_barrow, &active);
    if (error) fail("cannot start a thread: %s; raise the limit on processes", strerror(error));
    pthread_join(thread, NULL);
    if (!active) fail("the thread did not run on barrow; try barrow run -- barrow doctor --trial");
    if (parking) require_parking();
    puts("The thread ran on barrow.");
    return 0;
}

static void print_checks(const struct checks *checks) {
    static const enum colour colours[] = {[OUTCOME_OK] = GREEN,
                                          [OUTCOME_LIMITED] = YELLOW,
                                          [OUTCOME_UNKNOWN] = YELLOW,
                                          [OUTCOME_FAILED] = RED};
    for (const struct check *check = checks->all; check < checks->all + checks->count; check++) {
        enum outcome outcome = check->result.outcome;
        const char *rest = check->result.detail;
        printf("%s%-7s%s %-8s  ", colour(colours[outcome]), outcome_words[outcome], colour(PLAIN),
               check->name);
        for (const char *end; (end = strstr(rest, "; ")); rest = end + 2)
            printf("%.*s;\n" INDENT, (int)(end - rest), rest);
        puts(rest);
        if (outcome != OUTCOME_OK) print_wrapped(stdout, INDENT, check->result.remedy);
    }
    putchar('\n');
}

static json_object *json_of_checks(const struct checks *checks) {
    json_object *report = json_object_new_object(), *array = put_array(report, "checks");
    for (const struct check *check = checks->all; check < checks->all + checks->count; check++) {
        json_object *object = push_object(array);
        put_text(object, "name", check->name);
        put_text(object, "outcome", outcome_words[check->result.outcome]);
        put_text(object, "detail", check->result.detail);
        put_text(object, "remedy", check->result.outcome == OUTCOME_OK ? "" : check->result.remedy);
    }
    enum outcome outcome = checks_outcome(checks);
    put_flag(report, "ok", outcome < OUTCOME_UNKNOWN);
    json_object_object_add(
        report, "can_run",
        outcome == OUTCOME_UNKNOWN ? NULL : json_object_new_boolean(outcome != OUTCOME_FAILED));
    return report;
}

static int doctor_of_machine(void) {
    struct checks checks = checks_of_machine();
    bool can_run = checks_outcome(&checks) != OUTCOME_FAILED;
    if (json) {
        print_json(json_of_checks(&checks));
    } else {
        print_checks(&checks);
        puts(can_run ? "barrow can run here."
                     : "barrow cannot run here: programs will stay on kernel threads.");
    }
    return !can_run;
}

struct forecast {
    struct load load;
    struct need need;
    double gain;
};

static void put_figure(json_object *object, const char *key, double figure) {
    json_object_object_add(object, key,
                           json_object_new_double_s(figure, text_format("%.2f", figure)));
}

static void put_forecast(json_object *report, const struct forecast *forecast) {
    const struct load *load = &forecast->load;
    put_number(report, "threads", load->threads);
    put_number(report, "threads_on_barrow", forecast->need.total);
    put_number(report, "locked_threads", forecast->need.locked);
    put_number(report, "blocked_threads", forecast->need.blocked);
    put_figure(report, "expected_gain", forecast->gain);
    json_object *measured = put_object(report, "measured");
    put_figure(measured, "seconds", load->seconds);
    put_figure(measured, "cpus", load->cpus);
    put_figure(measured, "system_share", load->system_share);
    put_figure(measured, "sleeps_per_second", load->sleeps);
    put_figure(measured, "futex_share", load->futex_share);
    put_figure(measured, "preemptions_per_second", load->preemptions);
    put_figure(measured, "thread_starts_per_second", load->thread_starts);
    put_number(measured, "active_threads", load->active_threads);
}

static const char *text_of_need(const struct forecast *forecast) {
    const struct need *need = &forecast->need;
    if (need->total <= 1)
        return "It has one, so barrow would stay dormant. If its children do the work, give doctor "
               "one of those.";
    const char *text = text_format("%s now, and about %s on barrow.",
                                   text_number(forecast->load.threads), text_number(need->total));
    if (need->locked)
        text = text_format("%s A thread that changes its own priority, affinity, credentials or "
                           "sandbox keeps one, and it has %s.",
                           text, text_count(need->locked, "such thread"));
    if (need->blocked)
        text = text_format("%s Calls that barrow cannot park hold %s.", text,
                           text_number(need->blocked));
    return text;
}

static const char *text_of_gain(const struct forecast *forecast) {
    if (load_is_idle(&forecast->load))
        return "None, since it was nearly idle. Ask again while it is under load.";
    if (forecast->gain < LEAST_GAIN)
        return "None in speed: barrow would save it little of its time.";
    return text_format("About %.1f times the work for each second of CPU. That is a rough guide, "
                       "so measure one instance.",
                       forecast->gain);
}

static void print_forecast(const struct process *process, const struct forecast *forecast,
                           enum outcome outcome) {
    const struct load *load = &forecast->load;
    if (process->state == PROCESS_ACTIVE) {
        printf("%s runs on barrow already; barrow top shows how.\n", process->name);
        return;
    }
    print_wrapped(stdout, "Load     ",
                  text_format("%.0f%% of a CPU, and %.0f%% of that in the kernel. %s ran, and "
                              "slept %s times a second.",
                              100 * load->cpus, 100 * load->system_share,
                              text_count(load->active_threads, "thread"),
                              text_number((uint64_t)load->sleeps)));
    print_wrapped(stdout, "Threads  ", text_of_need(forecast));
    print_wrapped(stdout, "Gain     ", text_of_gain(forecast));
    printf(outcome == OUTCOME_FAILED    ? "\nbarrow cannot run %s until what failed is mended.\n"
           : outcome == OUTCOME_UNKNOWN ? "\nIt is not known whether barrow can run %s.\n"
                                        : "\nbarrow can run %s.\n",
           process->name);
}

static int doctor_of_process(const char *pid) {
    int64_t length = command_parse_seconds("--duration", duration);
    struct process process;
    process_open(&process, pid);
    process_warn_if_stopped(&process);
    struct forecast forecast = {.load = load_measure(&process, length), .gain = 1};
    struct checks checks = checks_of_process(&process);
    if (process.state == PROCESS_ACTIVE) {
        forecast.need.total = forecast.load.threads;
    } else if (checks_outcome_of(&checks, "parking") != OUTCOME_OK) {
        forecast.need = need_on_barrow(&process, true);
        forecast.need.total += forecast.load.threads - forecast.need.locked - forecast.need.blocked;
    } else {
        forecast.need = need_on_barrow(&process, forecast.load.thread_starts > 0);
        double gain = gain_expected(&forecast.load, &forecast.need);
        if (gain >= LEAST_GAIN) forecast.gain = gain;
    }
    if (json) {
        json_object *report = json_of_checks(&checks);
        put_number(report, "pid", (uint64_t)process.pid);
        put_text(report, "name", process.name);
        put_text(report, "state", process_state_name(process.state));
        put_forecast(report, &forecast);
        print_json(report);
    } else {
        print_checks(&checks);
        print_forecast(&process, &forecast, checks_outcome(&checks));
    }
    return checks_outcome(&checks) == OUTCOME_FAILED;
}

static int doctor(char **operands) {
    if (trial && operands[0]) fail_usage("--trial takes no PID; see barrow doctor --help");
    return trial ? run_trial() : operands[0] ? doctor_of_process(operands[0]) : doctor_of_machine();
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "[PID]",
    .summary = "Say whether barrow can run here, or run a process, and the gain",
    .examples = "  barrow doctor $(pidof server)\n"
                "  barrow doctor\n"
                "  systemd-run --pipe -p MemoryDenyWriteExecute=yes barrow doctor\n"
                "  barrow run -- barrow doctor --trial\n",
    .most_operands = 1,
    .flags = {JSON_FLAG(json),
              {"duration", "SECONDS", "how long to measure the process (3)", &duration, 'd'},
              {"trial", NULL, "only start a thread, and say whether barrow ran it", &trial, 0},
              {"parking", NULL, "with --trial, fail if waits hold kernel threads", &parking, 0}},
    .run = doctor,
};
