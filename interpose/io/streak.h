/* A G that streams through a pipe to or from another process, while its M has nothing else to do,
 * gains nothing by parking: each wait then takes several system calls more than Linux's, and each
 * try is slower than the plain call. So during such a "streak" it makes the real calls. */
#pragma once
#include "interpose/fd/fd.h"

/* Counts this call, and says whether it is to be a real one. */
bool streak_goes_on(const struct thread *t, struct descriptor *d);

long streak_call(struct thread *t, struct descriptor *d);
