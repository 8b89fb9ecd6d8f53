/* Which filesystem a call will wait for. Asking the filesystem could itself block, so the answer
 * comes from the mount table and the path's text. links.h corrects it. */
#pragma once
#include "runtime/wait/bound.h"

enum { PATH_KEPT = 512 }; /* of a path's bytes, how many are looked at */

/* These return an index into `bounds`. */
uint8_t mounts_bound_of_device(uint64_t device);
uint8_t mounts_bound_of_path(const char *path); /* absolute, or from the working directory */

void mounts_directory_changed(bool root_too);
