/* A profile that `go tool pprof` opens: profile.proto, compressed with gzip. */
#pragma once
#include "base/output.h"
#include "report/groups.h"

/* These fail with one line. */
void pprof_write(const char *path, const struct snapshot *snapshot, const struct groups *groups);
/* From the JSON of barrow dump, which has the names of functions but not their files. */
void pprof_write_saved(const char *path, json_object *dump, int64_t time);
