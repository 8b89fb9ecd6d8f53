#include "base/text.h"
#include "commands/command.h"
#include "formats/timeline.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

/* If we die, the process stops recording this soon. */
#define LEASE (500 * MILLISECOND)
#define RENEW_EVERY (100 * MILLISECOND)
#define DRAIN_EVERY (5 * MILLISECOND)

/* About 150 MB of JSON, beyond which viewers give up. */
enum { MOST_EVENTS = 2000000 };

static const char *duration = "1", *output = "barrow-trace.json";
static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal) { interrupted = signal; }

static void note_name(void *names, uint64_t address, const struct barrow_g *g) {
    (void)address;
    if (*g->name) map_insert(names, &g->tid, sizeof g->tid)->value = (void *)text_clean(g->name);
}

/* Without the right to attach, Gs have only their numbers. */
static void read_names(const struct process *process, struct event_log *recording) {
    size_t budget = LAYOUT_RECORD_BUDGET;
    layout_visit_gs(&process->memory, process->header.g_chunks, &budget, note_name,
                    &recording->names);
}

static void drain(const struct process *process, uint64_t *next, struct event_log *recording) {
    size_t count;
    do {
        count = layout_read_events(&process->status, next, recording->events + recording->count,
                                   MOST_EVENTS - recording->count, &recording->lost);
        recording->count += count;
    } while (count);
}

static void record(struct process *process, int64_t length, struct event_log *recording) {
    static struct barrow_summary summary;
    uint64_t next = layout_next_event(&process->status);
    int64_t now = process_now(process), end = now + length, renewal = now;
    recording->events = allocate(MOST_EVENTS, sizeof *recording->events);
    recording->began = (uint64_t)now;
    for (; now < end && !interrupted && recording->count < MOST_EVENTS;
         now = process_now(process)) {
        if (now >= renewal) {
            if (!process_read_summary(process, &summary)) {
                say("process %d has exited, so the trace ends early", process->pid);
                break;
            }
            process_request_trace(process, now + LEASE < end ? now + LEASE : end);
            renewal = now + RENEW_EVERY;
        }
        progress_show("recording events", recording->count, 0);
        sleep_until(monotonic_now() + DRAIN_EVERY);
        drain(process, &next, recording);
    }
    progress_clear();
    recording->maxprocs = summary.maxprocs;
    recording->ended = (uint64_t)now;
    if (recording->count < MOST_EVENTS) return;
    recording->ended = recording->events[MOST_EVENTS - 1].time;
    say("the trace ends early, at %s, which is as much as viewers can open",
        text_count(MOST_EVENTS, "event"));
}

static int trace(char **operands) {
    struct process process;
    struct event_log recording = {0};
    int64_t length = command_parse_seconds("--duration", duration);
    process_open_active(&process, operands[0]);
    process_warn_if_stopped(&process);
    bool to_stdout = !strcmp(output, "-");
    FILE *out = to_stdout ? stdout : fopen(output, "we");
    if (!out) fail("cannot write %s: %s; choose another file", output, strerror(errno));
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND},
              NULL);

    read_names(&process, &recording);
    record(&process, length, &recording);
    read_names(&process, &recording);
    timeline_write(out, &process, &recording);
    if (recording.lost) say("%s came too fast to be read", text_count(recording.lost, "event"));
    if (!recording.count && !process.stopped)
        say("no G ran meanwhile; trace for longer, or while the process has work");
    if (to_stdout) return 0;
    if (ferror(out) || fclose(out) != 0)
        fail("cannot write %s: %s; choose another file", output, strerror(errno));
    printf("Wrote %s to %s, which Perfetto opens.\n", text_count(recording.count, "event"),
           text_clean(output));
    return 0;
}

const struct command trace_command = {
    .name = "trace",
    .operands = "PID",
    .summary = "Record a timeline of Gs on Ps, for Perfetto",
    .examples = "  barrow trace 1234 -d 2 -o trace.json\n"
                "  barrow trace 1234 -d 0.1 -o - | gzip >trace.json.gz\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = {{"duration", "SECONDS", "how long to record (1); Ctrl-C ends it sooner", &duration,
               'd'},
              {"output", "FILE", "where to write (barrow-trace.json); - is stdout", &output, 'o'}},
    .run = trace,
};
