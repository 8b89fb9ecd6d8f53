/* Stopping a running thread for an instant: the only way to learn where it is. */
#pragma once
#include "target/process.h"

struct interruption {
    struct barrow_registers registers;
    uint64_t fs_base;
    size_t stack_size;
    char stack[128 << 10]; /* from rsp up */
};

/* NULL if it is traced already or does not stop promptly, and once a second has gone on such stops.
 * The result lasts until the next call. */
const struct interruption *interrupt_thread(const struct process *process, pid_t tid);
