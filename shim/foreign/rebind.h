/* Sends the calls of a named dynamic symbol to a replacement. This is ordinary code, which may call
 * libc, and does nothing until it is asked to.
 *
 * It covers objects loaded at the start or later, in any scope and with any kind of binding, and
 * what dlsym returns from then on. It cannot see a call that the linker made direct (most of those
 * within libc), a pointer that was copied earlier, or a dlmopen namespace.
 *
 * barrow's own calls keep reaching the real functions. Other threads may be running, but none of
 * this is for a signal handler. There is no undoing. */
#pragma once
#include <stdbool.h>

/* Replaces the definition that the program gets now, in its default version, which may be one of
 * barrow's exports. The real address is stored in `*real` before any call can arrive. False if
 * there is no such function, or it cannot be replaced. `name` must last. */
bool rebind(const char *name, void *replacement, void **real);

/* Makes the replacement for one definition, or returns NULL to leave it. `*real` is filled in
 * before any call arrives, but perhaps not yet. It runs under the loader's locks. */
typedef void *rebind_wrapper(void *const *real, void *context);

/* Replaces every definition, each by a replacement of its own: every version, in every object but
 * barrow. */
bool rebind_each(const char *name, rebind_wrapper *wrap, void *context);

/* Extends rebind_each to definitions that are loaded later. False if the loader cannot be watched.
 */
bool rebind_follow_loader(void);
