/* recording/ is the flight recorder: what `barrow watch` saves, when, and how it is read again. It
 * may use monitor/ and documents/. docs/recordings.md defines the files.
 *
 * Users keep these files, so every later release reads every earlier version. A key may be added
 * within a version; anything else needs a new version, and a new sample in tests/command/samples.
 * A file is whole or absent, except that a history may end in part of a line. */
#pragma once
#include "base/output.h"

enum { RECORDING_VERSION = 1 };

enum file_kind { FILE_HISTORY, FILE_HEALTHY_LOOK, FILE_LOOK, FILE_KINDS };

enum { RECORDING_NAME_SIZE = 64 };

/* "look-000012.json" and the like. The numbers rise within the folder of one process. */
void recording_file_name(char name[RECORDING_NAME_SIZE], enum file_kind kind, uint64_t number);

struct recording_file {
    char folder[RECORDING_NAME_SIZE]; /* of its process, or "." */
    char name[RECORDING_NAME_SIZE];
    enum file_kind kind;
    uint64_t number, size;
    int64_t changed_at;
};

/* Lists the files in a folder and in the folders of its processes, by folder and number. Other
 * files are none of barrow's business. The caller frees the list. */
size_t recording_list(int folder, struct recording_file **files);

/* An object with the "format" and "version" that begin every file. */
json_object *recording_heading(enum file_kind kind);
/* NULL if the heading is that of a file that this release can read, or else what it is. */
const char *recording_check_heading(json_object *heading, enum file_kind kind);

/* The files' times are seconds since 1970. These are in nanoseconds. */
int64_t recording_now(void);
int64_t recording_time_of(json_object *object);
/* "2026-12-29 07:00:00 UTC" */
struct time_text {
    char text[40];
} recording_time_text(int64_t time);
