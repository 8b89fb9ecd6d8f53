/* Writing a recording, within a bound on its size. Old files are deleted only to keep that bound,
 * and only after a write has succeeded, so a full disk loses nothing that was saved. */
#pragma once
#include "recording/format.h"

struct store {
    const char *path;
    int folder;
    uint64_t bound, written_since_trim;
    bool is_failing;
};

/* The folder of one process. */
struct shelf {
    char name[RECORDING_NAME_SIZE];
    uint64_t last_number;
    uint64_t history_number, history_size; /* of the file that is being added to; 0 if none is */
};

/* Makes the folder if need be, and keeps other recorders out of it. Fails with one line. */
void store_open(struct store *store, const char *path, uint64_t bound);
/* Goes on after what an earlier recorder saved of the same process. */
void shelf_open(struct shelf *shelf, const struct store *store, int pid, uint64_t start_tick);

/* These say so when writes begin to fail, and when they work again. */
void store_add_line(struct store *store, struct shelf *shelf, json_object *heading,
                    json_object *line);
/* False if it must be tried again. */
bool store_save(struct store *store, struct shelf *shelf, enum file_kind kind, json_object *look,
                char name[RECORDING_NAME_SIZE]);
