/* How a snapshot is filled: from /proc for kernel threads, and from barrow's records for Gs. A
 * thread is read, unwound and read again; if it moved meanwhile, that is tried afresh. */
#pragma once
#include "report/snapshot.h"
#include "target/interrupt.h"

enum { CAPTURE_TRIES = 8 };
enum capture_depth { WITHOUT_STACK, WITH_STACK };

void capture_kernel_threads(struct snapshot *snapshot, enum capture_depth depth);
void capture_gs(struct snapshot *snapshot, enum capture_depth depth);
/* Each is false if the thread has exited. */
bool capture_kernel_thread(struct snapshot *snapshot, pid_t tid, enum capture_depth depth,
                           struct thread *thread);
bool capture_g(struct snapshot *snapshot, uint64_t record, struct thread *thread);

/* Parts that both share. */
void capture_call(struct snapshot *snapshot, long number, const uint64_t arg[6],
                  struct thread *thread);
void capture_stack(struct snapshot *snapshot, const struct barrow_registers *registers,
                   bool partial, struct thread *thread);
void capture_interrupted_stack(struct snapshot *snapshot, const struct interruption *interruption,
                               struct thread *thread);
