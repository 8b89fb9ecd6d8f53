#include "base/output.h"
#include "base/text.h"
#include "commands/command.h"
#include "monitor/metrics.h"

#include <inttypes.h>

#define ROW "%7s %-10s %7s %7s %3s %7s %7s %8s %s\n"

static const char *json;

static void list_process(void *array, struct process *process, const char *problem) {
    static struct reading reading;
    reading = (struct reading){.process = *process, .uptime = UNKNOWN_TIME};
    bool active = process->state == PROCESS_ACTIVE;
    if (active && !reading_update(&reading)) return;
    *process = reading.process;
    struct identity identity;
    identity_read(&identity, process);
    const struct barrow_summary *summary = &reading.summary;
    const char *state = problem ? "unreadable" : process_state_name(process->state);
    if (problem) say("%s", problem);
    if (array) {
        json_object *object = push_object(array);
        put_number(object, "pid", (uint64_t)process->pid);
        put_text(object, "name", process->name);
        put_text(object, "state", state);
        put_text(object, "reason", identity.reason);
        put_text(object, "version", identity.release);
        put_text(object, "unit", identity.unit);
        put_flag(object, "stopped", process->stopped);
        put_number(object, "gs", summary->gs);
        put_number(object, "threads", process->threads);
        put_number(object, "maxprocs", summary->maxprocs);
        put_number(object, "blocked_threads", summary->blocked_ms);
        put_number(object, "queued_gs", reading_queued_gs(&reading));
        put_seconds(object, "uptime_seconds", reading.uptime);
        return;
    }
#define IF_ACTIVE(number) (active ? text_format("%" PRIu64, (uint64_t)(number)) : "-")
    progress_clear();
    printf(ROW, text_format("%d", process->pid), process->stopped ? "stopped" : state,
           IF_ACTIVE(summary->gs), text_format("%u", process->threads),
           IF_ACTIVE(summary->maxprocs), IF_ACTIVE(summary->blocked_ms),
           IF_ACTIVE(reading_queued_gs(&reading)), active ? text_duration(reading.uptime) : "-",
           *identity.reason ? text_format("%s: %s", process->name, identity.reason)
                            : process->name);
}

static int ps(char **operands) {
    (void)operands;
    json_object *array = json ? json_object_new_array() : NULL;
    if (!json)
        printf(ROW, "PID", "STATE", "GS", "THREADS", "PS", "BLOCKED", "QUEUED", "AWAKE", "NAME");
    processes_visit(list_process, array);
    if (json) print_json(array);
    return 0;
}

const struct command ps_command = {
    .name = "ps",
    .operands = "",
    .summary = "List the processes that have loaded barrow",
    .examples = "  barrow ps\n"
                "  barrow ps --json | jq '.[] | select(.state == \"native\")'\n",
    .flags = {JSON_FLAG(json)},
    .run = ps,
};
