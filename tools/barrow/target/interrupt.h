/* Stopping a running thread for an instant: the only way to learn where it is. */
#pragma once
#include "target/process.h"

struct interruption {
    struct barrow_registers registers;
    size_t stack_size;
    char stack[128 << 10]; /* from rsp up */
};

/* Called while the thread is stopped, before its stack is copied. It may change the registers, and
 * is false if the stop is of no use. */
struct while_stopped {
    bool (*call)(void *context, struct interruption *interruption);
    void *context;
};

/* NULL if it is traced already or does not stop promptly, and once a second has gone on such stops.
 * The result lasts until the next call. `step` may be NULL. */
const struct interruption *interrupt_thread(const struct process *process, pid_t tid,
                                            const struct while_stopped *step);
/* Sets the time that further stops may take. */
void interrupt_allow(int64_t time);

struct user_regs_struct;
struct barrow_registers registers_of(const struct user_regs_struct *registers);
