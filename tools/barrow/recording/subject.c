#include "recording/subject.h"

#include "monitor/identity.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DULL_LINE_EVERY (15 * SECOND)

enum { MOST_GROUPS = 12, THRIFT = 200 };

int64_t watch_own_cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t watch_pace(int64_t cpu_time) { return monotonic_now() + THRIFT * cpu_time; }

/* What a history says of its process can change, when barrow wakes or it executes a program. */
static void introduce(struct subject *subject) {
    struct process *process = &subject->reading.process;
    struct identity identity;
    identity_read(&identity, process);
    json_object_put(subject->heading);
    subject->heading = recording_heading(FILE_HISTORY);
    put_number(subject->heading, "pid", (uint64_t)process->pid);
    put_text(subject->heading, "name", process->name);
    put_text(subject->heading, "state", process_state_name(process->state));
    put_text(subject->heading, "reason", identity.reason);
    put_text(subject->heading, "unit", identity.unit);
    put_text(subject->heading, "cgroup", identity.cgroup);
    subject->shelf.history_number = 0;
}

struct subject *subject_begin(const struct process *process, const struct store *store,
                              const struct watch_options *options) {
    struct subject *subject = allocate(1, sizeof *subject);
    subject->reading.process = *process;
    subject->census.old_age = options->old_age;
    if (!reading_update(&subject->reading)) {
        subject_free(subject);
        return NULL;
    }
    shelf_open(&subject->shelf, store, process->pid, subject->reading.start_tick);
    triggers_start(&subject->triggers, options->above, options->is_one_process, monotonic_now());
    introduce(subject);
    return subject;
}

void subject_free(struct subject *subject) {
    process_close(&subject->reading.process);
    census_clear(&subject->census);
    triggers_clear(&subject->triggers);
    json_object_put(subject->heading);
    json_object_put(subject->unsaved);
    free(subject);
}

static void put_totals(json_object *line, const struct reading *reading) {
    const struct barrow_summary *summary = &reading->summary;
    put_number(line, "program_threads", reading_program_threads(reading));
    put_number(line, "threads", reading->process.threads);
    put_seconds(line, "cpu_seconds", reading->cpu_time);
    put_number(line, "resident_bytes", reading->resident);
    if (!reading_is_active(reading)) return;
    put_number(line, "runnable_gs", summary->runnable_gs);
    put_number(line, "queued_gs", reading_queued_gs(reading));
    put_number(line, "maxprocs", summary->maxprocs);
    put_number(line, "max_gs", summary->max_gs);
    put_number(line, "refused_gs", summary->counters[BARROW_COUNT_REFUSED]);
    put_number(line, "switches", summary->counters[BARROW_COUNT_SWITCHES]);
}

static void put_groups(json_object *line, const struct census *census) {
    json_object *groups = put_array(line, "groups");
    for (size_t i = 0; i < census->count && i < MOST_GROUPS; i++) {
        const struct crowd *crowd = &census->crowds[i];
        json_object *group = push_object(groups);
        put_text(group, "name", crowd->name);
        put_text(group, "wait", activity_names[crowd->activity]);
        put_number(group, "count", crowd->count);
        put_number(group, "cpu_percent", (uint64_t)(100 * crowd->cpus));
        put_seconds(group, "seconds", crowd->longest_wait);
    }
}

static void try_to_save(struct subject *subject, struct store *store) {
    char name[RECORDING_NAME_SIZE], clean_path[CLEAN_SIZE(255)], path[256];
    json_object *look = subject->unsaved, *verdict = inquiry_verdict(look);
    const char *kind = json_object_get_string(json_object_object_get(verdict, "kind")) ?: "";
    if (!store_save(store, &subject->shelf, strcmp(kind, "healthy") ? FILE_LOOK : FILE_HEALTHY_LOOK,
                    look, name))
        return;
    snprintf(path, sizeof path, "%s", store->path);
    printf("%s %s (pid %d): %s, in %s/%s/%s\n", recording_time_text(recording_time_of(look)).text,
           subject->reading.process.name, subject->reading.process.pid, kind,
           text_clean_into(clean_path, path), subject->shelf.name, name);
    fflush(stdout);
    json_object_put(look);
    subject->unsaved = NULL;
}

/* True if a census was due. One that is dear is taken less often, unless much has changed. */
static bool count_threads(struct subject *subject, enum trigger pending_before) {
    bool has_news = subject->triggers.pending.trigger > pending_before;
    if (!has_news && monotonic_now() < subject->next_census) return false;
    int64_t cpu_time = watch_own_cpu_time();
    census_take(&subject->census, &subject->reading);
    subject->next_census = watch_pace(watch_own_cpu_time() - cpu_time);
    triggers_see_census(&subject->triggers, &subject->census, monotonic_now());
    return true;
}

void subject_sample(struct subject *subject, struct store *store,
                    const struct watch_options *options) {
    struct reading *reading = &subject->reading;
    struct process before = reading->process;
    unsigned threads_before = reading_program_threads(reading);
    enum trigger pending_before = subject->triggers.pending.trigger;
    json_object *line = json_object_new_object();
    if (subject->unsaved) try_to_save(subject, store);
    put_seconds(line, "time", recording_now());
    subject->has_ended = !reading_update(reading);
    if (subject->has_ended) {
        put_flag(line, "ended", true);
    } else {
        if (before.state != reading->process.state || before.name != reading->process.name)
            introduce(subject);
        triggers_see_threads(&subject->triggers, reading_program_threads(reading),
                             reading->summary.counters[BARROW_COUNT_REFUSED], monotonic_now());
        put_totals(line, reading);
        bool has_counted = count_threads(subject, pending_before);
        /* The status file may be a tenth of a second behind the groups. */
        if (has_counted && subject->census.member_count)
            put_number(line, "program_threads", subject->census.member_count);
        if (has_counted || !options->is_one_process) put_groups(line, &subject->census);
    }
    if (options->is_one_process || subject->has_ended || monotonic_now() >= subject->next_line ||
        threads_before != reading_program_threads(reading)) {
        store_add_line(store, &subject->shelf, subject->heading, line);
        subject->next_line = monotonic_now() + DULL_LINE_EVERY;
    }
    json_object_put(line);
}

void subject_save_look(struct subject *subject, struct store *store, const struct cause *cause,
                       struct inquiry *inquiry) {
    json_object *answer = inquiry->answer;
    const char *kind =
        json_object_get_string(json_object_object_get(inquiry_verdict(answer), "kind"));
    bool found_trouble = kind && strcmp(kind, "healthy");
    triggers_end_look(&subject->triggers, cause->trigger, found_trouble, inquiry->cpu_time,
                      monotonic_now());
    if (!answer) {
        if (subject->has_complained || !reading_update(&subject->reading)) return;
        say("no stacks of process %d can be saved: %s", subject->reading.process.pid,
            inquiry->error);
        subject->has_complained = true;
        return;
    }
    /* A trouble that the disk had no room for is worth more than a healthy look. */
    if (found_trouble || !subject->unsaved) {
        json_object_put(subject->unsaved);
        json_object *look = subject->unsaved = recording_heading(FILE_LOOK);
        put_seconds(look, "time", recording_now());
        put_text(look, "trigger", trigger_name(cause->trigger));
        put_text(look, "because", cause->text);
        json_object_object_foreach(answer, key, value)
            json_object_object_add(look, key, json_object_get(value));
        try_to_save(subject, store);
    }
    json_object_put(answer);
}
