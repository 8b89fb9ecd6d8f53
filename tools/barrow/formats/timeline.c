/* There may be millions of events, so they are printed one by one; json-c only quotes the names. */
#include "formats/timeline.h"

#include "base/text.h"
#include "target/calls.h"

#include <inttypes.h>
#include <json.h>

/* Trace viewers know only processes and threads, so these stand as processes. */
enum track_set { PS = 1, BLOCKED_MS = 2 };

struct timeline {
    FILE *out;
    const struct event_log *recording;
    const struct barrow_event *running[BARROW_MAX_PS]; /* each P's unfinished RUN */
    bool named[BARROW_MAX_PS];
    struct map blocked; /* from an M's tid to its unfinished HANDOFF */
    struct map labels;  /* from a G's tid to its quoted label */
};

static const char *quoted(const char *text) {
    json_object *string = json_object_new_string(text);
    const char *result = formatted("%s", json_object_to_json_string(string));
    json_object_put(string);
    return result;
}

static const char *label_of(struct timeline *timeline, int32_t tid) {
    struct map_entry *entry = map_insert(&timeline->labels, &tid, sizeof tid);
    if (!entry->value) {
        const char *name = map_find(&timeline->recording->names, &tid, sizeof tid);
        entry->value = (void *)quoted(text_format("G %d%s%s", tid, name ? " " : "", name ?: ""));
    }
    return entry->value;
}

static double microseconds(uint64_t from, uint64_t to) {
    return to > from ? (double)(to - from) / 1e3 : 0;
}

static void begin_event(const struct timeline *timeline, char phase, enum track_set set, int track,
                        uint64_t time) {
    fprintf(timeline->out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%.3f,", phase, set,
            track, microseconds(timeline->recording->began, time));
}

static void name_track(const struct timeline *timeline, enum track_set set, int track,
                       const char *name) {
    begin_event(timeline, 'M', set, track, 0);
    fprintf(timeline->out, "\"name\":\"thread_name\",\"args\":{\"name\":\"%s\"}}", name);
}

/* Perfetto takes thread 0 for the kernel's idle task. */
static int track_of_p(struct timeline *timeline, int p) {
    if (!timeline->named[p]) name_track(timeline, PS, p + 1, text_format("P%d", p));
    timeline->named[p] = true;
    return p + 1;
}

static void end_run(struct timeline *timeline, int p, uint64_t time, const char *reason) {
    const struct barrow_event *run = timeline->running[p];
    if (!run) return;
    begin_event(timeline, 'X', PS, track_of_p(timeline, p), run->time);
    fprintf(timeline->out,
            "\"dur\":%.3f,\"cat\":\"run\",\"name\":%s,\"args\":{\"g\":%d,\"m\":%d,\"end\":\"%s\"}}",
            microseconds(run->time, time), label_of(timeline, run->g_tid), run->g_tid, run->m_tid,
            reason);
    timeline->running[p] = NULL;
}

/* A foreign call begins with a request to barrow, whose number is far above the kernel's. */
static const char *name_of_call(uint32_t number) {
    return number > UINT16_MAX ? "foreign call" : call_name(number);
}

static void end_call(const struct timeline *timeline, struct map_entry *entry, uint64_t time) {
    const struct barrow_event *handoff = entry->value;
    if (!handoff) return;
    begin_event(timeline, 'X', BLOCKED_MS, handoff->m_tid, handoff->time);
    fprintf(timeline->out, "\"dur\":%.3f,\"cat\":\"call\",\"name\":\"%s\",\"args\":{\"g\":%d}}",
            microseconds(handoff->time, time), name_of_call(handoff->detail), handoff->g_tid);
    entry->value = NULL;
}

static void add_event(struct timeline *timeline, const struct barrow_event *event) {
    static const char *const kinds[] = {
        [BARROW_EVENT_RUN] = "unknown",     [BARROW_EVENT_PREEMPT] = "preempt",
        [BARROW_EVENT_YIELD] = "yield",     [BARROW_EVENT_EXIT] = "exit",
        [BARROW_EVENT_HANDOFF] = "handoff", [BARROW_EVENT_STEAL] = "steal"};
    const char *kind =
        event->kind == BARROW_EVENT_PARK ? wait_names[event->detail] : kinds[event->kind];
    bool is_handoff = event->kind == BARROW_EVENT_HANDOFF,
         is_steal = event->kind == BARROW_EVENT_STEAL;
    /* Whatever an M does next shows that its call is over. */
    size_t known = timeline->blocked.count;
    struct map_entry *m = map_insert(&timeline->blocked, &event->m_tid, sizeof event->m_tid);
    if (timeline->blocked.count > known)
        name_track(timeline, BLOCKED_MS, event->m_tid, text_format("M%d", event->m_tid));
    end_call(timeline, m, event->time);
    if (is_handoff) m->value = (void *)event;
    if (event->p < 0) return;

    if (!is_steal) end_run(timeline, event->p, event->time, kind);
    if (event->kind == BARROW_EVENT_RUN) timeline->running[event->p] = event;
    if (!is_handoff && !is_steal && event->kind != BARROW_EVENT_PREEMPT) return;
    begin_event(timeline, 'i', PS, track_of_p(timeline, event->p), event->time);
    fprintf(timeline->out, "\"s\":\"t\",\"cat\":\"scheduler\",\"name\":\"%s\",\"args\":{\"g\":%d",
            kind, event->g_tid);
    if (is_handoff) fprintf(timeline->out, ",\"call\":\"%s\"", name_of_call(event->detail));
    if (is_steal) fprintf(timeline->out, ",\"from\":%u", event->detail);
    fputs("}}", timeline->out);
}

void timeline_write(FILE *out, const struct process *process, const struct event_log *recording) {
    struct timeline timeline = {.out = out, .recording = recording};
    fprintf(out,
            "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"lost_events\":%" PRIu64
            "},\"traceEvents\":[",
            recording->lost);
    for (int set = PS; set <= BLOCKED_MS; set++)
        fprintf(out,
                "%s\n{\"ph\":\"M\",\"pid\":%d,\"tid\":0,\"ts\":0,\"name\":\"process_name\","
                "\"args\":{\"name\":%s}}",
                set == PS ? "" : ",", set,
                quoted(text_format("%s of %s (pid %d)", set == PS ? "Ps" : "Blocked kernel threads",
                                   process->name, process->pid)));
    for (int p = 0; p < (int)recording->maxprocs; p++) track_of_p(&timeline, p);
    for (size_t i = 0; i < recording->count; i++) {
        if (i % 4096 == 0) progress_show("writing events", i, recording->count);
        add_event(&timeline, &recording->events[i]);
    }
    for (int p = 0; p < BARROW_MAX_PS; p++) end_run(&timeline, p, recording->ended, "end of trace");
    for (size_t i = 0; i < timeline.blocked.bucket_count; i++)
        for (struct map_entry *m = timeline.blocked.buckets[i]; m; m = m->next)
            end_call(&timeline, m, recording->ended);
    fputs("\n]}\n", out);
    progress_clear();
}
