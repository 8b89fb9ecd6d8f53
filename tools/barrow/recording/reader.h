/* Reading a recording. Nothing in it is trusted. A file that cannot be read is named on stderr, and
 * the rest are still used. */
#pragma once
#include "recording/format.h"

struct saved_look {
    const char *path, *folder;
    int64_t time;
    const char *because, *kind;
    json_object *file, *why, *verdict, *dump;
};

struct sampled_group {
    const char *name, *wait;
    size_t count;
};

struct sample {
    int64_t time, cpu_time;
    size_t program_threads, threads, max_gs, resident;
    struct sampled_group *groups; /* the largest; not every sample has them */
    size_t group_count;
};

struct recording {
    struct saved_look *looks; /* of every process, the oldest first */
    size_t look_count;
    const struct saved_look
        *chosen;    /* the latest that names a trouble, or else the latest; or NULL */
    size_t damaged; /* files */

    /* The rest is of one process: the chosen look's, or else the one that had the most threads. */
    const char *folder;
    json_object *heading; /* with its "pid", "name" and "state" */
    struct sample *samples;
    size_t sample_count;
    int64_t ended_at; /* or UNKNOWN_TIME */
};

/* Whether an operand of why or dump is a folder or a saved look, rather than a pid or a core file.
 */
bool recording_is_named_by(const char *operand);

/* `path` is what watch was given, the folder of one process in that, or one look. Fails with one
 * line if it holds nothing that can be read. */
struct recording recording_read(const char *path);
/* The same, but it fails unless there is a look. */
struct recording recording_read_look(const char *path);

/* Adds "saved", which says when and why, to the chosen look's "why" or "dump", and gives that. */
json_object *recording_document(const struct recording *recording, json_object *document);
/* "Saved at ...", and when and why its trouble was first seen. */
const char *recording_tell_origin(const struct recording *recording, const struct saved_look *look);
/* Prints that of the chosen look, with the other looks that found something else. */
void recording_print_origin(const struct recording *recording, FILE *out);
size_t recording_origin_rows(const struct recording *recording);
