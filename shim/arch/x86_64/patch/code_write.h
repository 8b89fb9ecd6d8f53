/* Writes to code while other threads run it. Its pages stay executable throughout, and are writable
 * only during these calls. Hold code_guard.lock. */
#pragma once
#include "interpose/task/options.h"
#include "shim/arch/x86_64/patch/plan.h"

/* Once in each process. Returns NULL, or why code cannot be written. */
const char *code_write_start(void);

/* For bytes in one page, which no thread can reach yet. */
bool code_write_fresh(uintptr_t address, const uint8_t *code, size_t size);

/* For the start of an instruction in `pages`. Meanwhile, threads may meet a breakpoint there. */
bool code_write_jump(struct address_range pages, uintptr_t address, const uint8_t jump[JUMP_SIZE]);
