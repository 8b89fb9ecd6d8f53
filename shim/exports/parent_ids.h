#pragma once
#include <stdbool.h>

typedef long raw_call(long number, long a, long b, long c, long d, long e, long f);

/* For syscall(): whether the call, with those first arguments, names a G; and making it. */
bool parent_ids_may_concern(long number, long a, long b);
long parent_ids_call(raw_call *next, long number, long a, long b, long c, long d, long e, long f);
