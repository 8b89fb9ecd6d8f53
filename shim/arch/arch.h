/* shim/arch: how the program's system calls are caught, which depends wholly on the processor. The
 * headers here declare it, and a folder for each processor defines it. They use shim/code and the
 * layers below. A processor's exports/, foreign/ and coroutine/ are its parts of those folders of
 * shim/, and may use what those may.
 *
 * A patched site behaves as the instruction that it replaces, in every state of barrow. */
#pragma once
#include "shim/arch/call_site.h"
#include "shim/arch/gate.h"
#include "shim/arch/own_stack_call.h"
#include "shim/arch/patch.h"
