/* interpose/file: calls on files and paths. Each is the real call, made with the P handed off, and
 * counts against the bound of its filesystem. So a slow disk holds only so many Ms, and delays no
 * call on another. It uses interpose/proc and below.
 *
 * Finding a call's filesystem never waits for that filesystem outside the call's own turn. */
#pragma once
#include "interpose/fd/fd.h"

/* The G's read or write, on a descriptor of KIND_FILE. */
long file_transfer(struct thread *t, struct descriptor *d, enum role role);

/* For a call on that file. */
struct admission file_admission(struct descriptor *d, enum lane_kind lane);

/* The handlers that calls.def names. */
handler call_file, call_file_read, call_path, call_open, call_chdir;
