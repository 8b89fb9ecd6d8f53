/* Stand-ins for foreign functions, made with libffi. Each takes its function's arguments, and calls
 * it within bracket_run. */
#pragma once
#include "shim/foreign/signature.h"

/* Loads libffi. Returns NULL, or what went wrong. */
const char *closures_start(void);

/* NULL if memory has run out, or the system forbids generated code. `*real` is read at each call.
 */
void *closure_make(const struct signature *signature, void *const *real);
