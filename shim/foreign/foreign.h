/* BARROW_FOREIGN: library functions whose calls give up their P, like cgo's. */
#pragma once

/* Wraps the functions. Call it once, in any state. */
void foreign_start(const char *signatures);

/* Says what is wrong with the list, once. It waits for the wake-up, since shells and helpers
 * inherit the setting. */
void foreign_complain(void);

/* After waking up, which may have happened inside a foreign call. */
void foreign_resume(void);
