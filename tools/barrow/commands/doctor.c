#include "barrow.h"
#include "base/output.h"
#include "commands/command.h"
#include "launch/probes.h"

#include <pthread.h>
#include <string.h>

static const char *json, *trial;

static void *ask_barrow(void *active) {
    *(int *)active = barrow_active();
    return NULL;
}

static int run_trial(void) {
    int active = 0;
    pthread_t thread;
    int error = pthread_create(&thread, NULL, ask_barrow, &active);
    if (error) fail("cannot start a thread: %s; raise the limit on processes", strerror(error));
    pthread_join(thread, NULL);
    if (!active) fail("the thread did not run on barrow; try barrow run -- barrow doctor --trial");
    puts("The thread ran on barrow.");
    return 0;
}

static int doctor(char **operands) {
    static const char *const words[] = {
        [OUTCOME_OK] = "ok", [OUTCOME_LIMITED] = "limited", [OUTCOME_FAILED] = "failed"};
    static const enum colour colours[] = {
        [OUTCOME_OK] = GREEN, [OUTCOME_LIMITED] = YELLOW, [OUTCOME_FAILED] = RED};
    (void)operands;
    if (trial) return run_trial();
    json_object *report = json_object_new_object(), *checks = put_array(report, "checks");
    bool can_run = true;
    for (const struct probe *probe = probes; probe < probes + probe_count; probe++) {
        struct result result = probe->run();
        const char *remedy = result.outcome == OUTCOME_OK ? NULL : probe->remedy;
        can_run &= result.outcome != OUTCOME_FAILED;
        if (json) {
            json_object *check = push_object(checks);
            put_text(check, "name", probe->name);
            put_text(check, "outcome", words[result.outcome]);
            put_text(check, "detail", result.detail);
            put_text(check, "remedy", remedy);
            continue;
        }
        printf("%s%-7s%s %-8s  %s\n", colour(colours[result.outcome]), words[result.outcome],
               colour(PLAIN), probe->name, result.detail);
        if (remedy) print_wrapped(stdout, "                  ", remedy);
    }
    put_flag(report, "ok", can_run);
    if (json)
        print_json(report);
    else
        puts(can_run ? "\nbarrow can run here."
                     : "\nbarrow cannot run here: programs will stay on kernel threads.");
    return !can_run;
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Check that this kernel, CPU, libc and sandbox can run barrow",
    .examples = "  barrow doctor\n"
                "  systemd-run --pipe -p MemoryDenyWriteExecute=yes barrow doctor\n"
                "  barrow run -- barrow doctor --trial\n",
    .flags = {JSON_FLAG(json),
              {"trial", NULL, "only start a thread, and say whether barrow ran it", &trial, 0}},
    .run = doctor,
};
