/* Reads CPython's threads. layout.h says where things are in each version, objects.h reads values,
 * frames.h follows a thread's calls, and waits.h finds the lock that it waits for. */
#pragma once
#include "languages/reader.h"

struct python;

/* NULL if the process has no CPython that can be read. */
struct python *python_open(struct modules *modules);
/* NULL if the thread is in no Python code. */
const struct stack *python_read_thread(struct python *python, const struct native_thread *native,
                                       struct language_thread *thread);
