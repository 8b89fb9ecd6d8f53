#pragma once
#include "interpose/descriptor.h"

/* The G's read or write, on a descriptor of KIND_FILE. */
long file_transfer(struct thread *t, struct descriptor *d, enum role role);

/* For a call on that file. */
struct admission file_admission(struct descriptor *d, enum lane_kind lane);
