/* The three states, and the settings. This is ordinary code, which may call libc.
 *
 *   dormant   from load until the first thread or coroutine, and again in a fork child
 *   active    the scheduler runs
 *   native    waking up was impossible or unsafe, or BARROW_ONLY leaves the program out */
#pragma once
#include "shim/settings.h"

/* Leaves the dormant state, if it has not been left yet. Returns whether barrow is active. */
bool state_wake(void);

bool state_is_active(void);

/* Parsed at the first call, which also complains about what is wrong. */
const struct settings *state_settings(void);

/* One line in barrow's log, in any state. It formats as text_add does, and keeps errno. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
