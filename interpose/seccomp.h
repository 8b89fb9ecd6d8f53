/* Seccomp filters. The kernel never sees the calls that barrow answers, so barrow runs each filter
 * too, on the call as the program made it. The kernel's copy stays the one that confines.
 *
 *   seccomp.c         installing a filter, and acting on its verdict
 *   seccomp_filter.c  running a filter, and making the kernel's copy */
#pragma once
#include "interpose/call.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

/* Never changed or freed, once a G has it. */
struct filter {
    const struct filter *earlier;
    bool strict; /* stands for SECCOMP_MODE_STRICT */
    uint16_t length;
    struct sock_filter code[];
};

/* Replaces the handler of the call that is beginning, unless the G's filters allow it. */
void seccomp_judge(struct thread *t);

/* Whether the G's filters allow that call, whatever its arguments. */
bool seccomp_allows(const struct thread *t, long number);

/* PR_SET_SECCOMP. */
long seccomp_prctl(struct thread *t);

/* The verdict of one filter, which need not be valid. */
uint32_t filter_run(const struct filter *filter, const struct seccomp_data *call);
bool filter_always_allows(const struct filter *filter, long number);

/* Writes the kernel's copy, and returns its length. */
uint16_t filter_for_kernel(const struct filter *filter, struct sock_filter code[BPF_MAXINSNS]);
