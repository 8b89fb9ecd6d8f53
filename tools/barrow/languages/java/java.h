/* Reads HotSpot's threads. layout.h learns where things are from the tables that HotSpot exports,
 * objects.h reads the heap, code.h names the methods at an address, frames.h walks a stack, and
 * waits.h finds the lock that a thread waits for. */
#pragma once
#include "languages/reader.h"

struct java;

/* NULL if the process has no HotSpot that can be read. */
struct java *java_open(struct modules *modules);
/* NULL if the thread is in no Java code. */
const struct stack *java_read_thread(struct java *java, const struct native_thread *native,
                                     struct language_thread *thread);
