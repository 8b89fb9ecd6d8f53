/* A profile that `go tool pprof` opens: profile.proto, compressed with gzip. */
#pragma once
#include "report/groups.h"

/* Fails with one line. */
void pprof_write(const char *path, const struct snapshot *snapshot, const struct groups *groups);
