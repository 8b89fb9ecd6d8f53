/* User and group ids, capabilities, and the other privileges that the kernel keeps per thread. */
#pragma once
#include "interpose/call/call.h"

/* The G is signalling another to repeat a set-id call, as glibc does before it makes its own. */
void credentials_round_begins(struct thread *t);

/* Makes a call that changes the caller's privileges, and those of no other G. */
long credentials_change(struct thread *t, const uint64_t arguments[6]);
