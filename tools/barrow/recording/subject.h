/* One process that is being recorded. */
#pragma once
#include "monitor/inquiry.h"
#include "recording/store.h"
#include "recording/triggers.h"

struct watch_options {
    unsigned above;
    int64_t interval, old_age;
    bool is_one_process; /* else most subjects are dull, and are written down less often */
};

struct subject {
    struct reading reading;
    struct census census;
    struct triggers triggers;
    struct shelf shelf;
    json_object *heading; /* of its histories */
    int64_t next_census, next_line;
    bool has_ended, has_complained;
    json_object *unsaved; /* a look that the disk had no room for */
};

/* Takes over an open process. NULL if it has exited. */
struct subject *subject_begin(const struct process *process, const struct store *store,
                              const struct watch_options *options);
void subject_free(struct subject *subject);

/* Adds a line to its history, and tells the triggers. */
void subject_sample(struct subject *subject, struct store *store,
                    const struct watch_options *options);
/* For an inquiry that has ended. */
void subject_save_look(struct subject *subject, struct store *store, const struct cause *cause,
                       struct inquiry *inquiry);

/* When to repeat work that has just taken that much of this process's CPU time, so that it never
 * takes more than half a percent of a CPU. */
int64_t watch_pace(int64_t cpu_time);
int64_t watch_own_cpu_time(void);
