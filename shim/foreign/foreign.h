/* shim/foreign: BARROW_FOREIGN, which names library functions whose calls give up their P, like
 * cgo's. It parses their declarations, and points the program's references at wrappers. This is
 * ordinary code. It uses shim/load and below.
 *
 * A declaration that cannot be trusted is refused with one line, and its function left alone. */
#pragma once

/* Wraps the functions. Call it once, in any state. */
void foreign_start(const char *signatures);

/* Says what is wrong with the list, once. It waits for the wake-up, since shells and helpers
 * inherit the setting. */
void foreign_complain(void);

/* After waking up, which may have happened inside a foreign call. */
void foreign_resume(void);
