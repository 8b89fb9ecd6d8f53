/* runtime: Go's scheduler, for threads whose registers are handed to it. It knows no system call
 * of the program's; the layer above passes in what to do about those, as hooks.
 *
 * This file starts it, and so may use every folder of runtime/. */
#pragma once
#include "runtime/base/options.h"

/* Zeroes all PER_PROCESS state. */
void runtime_forget(void);

/* Makes the calling thread, which is alone and blocks every signal, the first M, running the first
 * G. Returns NULL, or why it could not, with nothing changed. Other Ms may call hooks before it
 * has returned. */
const char *runtime_start(const struct runtime_options *options);
