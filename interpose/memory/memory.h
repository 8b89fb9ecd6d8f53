/* interpose/memory: calls that change the address space. The kernel does the work. This folder
 * notes which memory other processes can see, and keeps a pool of threads' stacks. It uses
 * interpose/call and below.
 *
 * A pooled stack looks like a new mapping to glibc, and is handed out only while glibc is creating
 * a thread. */
#pragma once
#include "interpose/call/call.h"

/* The handlers that calls.def names. */
handler call_memory, call_mmap, call_munmap, call_mprotect, call_mremap, call_madvise,
    call_attach_memory;
