/* Seccomp filters. The kernel never sees the calls that barrow answers, so barrow runs each filter
 * too, on the call as the program made it. The kernel's copy stays the one that confines. */
#pragma once
#include "interpose/task/task.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

/* Never changed or freed, once a G has it. */
struct filter {
    const struct filter *earlier;
    bool strict; /* stands for SECCOMP_MODE_STRICT */
    uint16_t length;
    struct sock_filter code[];
};

/* Whether the G's filters allow that call, whatever its arguments. */
bool seccomp_allows(const struct thread *t, long number);

/* The same for several calls, and a filter with all those before it. */
bool filters_allow(const struct filter *filter, const uint16_t *numbers, size_t count);

/* The verdict of one filter, which need not be valid. */
uint32_t filter_run(const struct filter *filter, const struct seccomp_data *call);
bool filter_always_allows(const struct filter *filter, long number);
bool filter_program_allows(const struct sock_fprog *program, const struct seccomp_data *call);

/* Tells runtime/base/sandbox.h what the kernel's copy does to barrow's calls, up to `worst`. */
void filter_note_verdicts(const struct filter *filter, enum sandbox_verdict worst);

/* Writes the kernel's copy, and returns its length. */
uint16_t filter_for_kernel(const struct filter *filter, struct sock_filter code[BPF_MAXINSNS]);
