/* Whether barrow can be preloaded into the program and the libc that a process has mapped. They are
 * only read, never run. */
#pragma once
#include "launch/probes.h"
#include "target/process.h"

struct result image_check_program(const struct process *process);
struct result image_check_libc(const struct process *process);
