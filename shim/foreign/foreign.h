/* BARROW_FOREIGN: library functions whose calls give up their P, like cgo's. */
#pragma once

/* Wraps the functions, and says what is wrong with the list. Call it once, in any state. */
void foreign_start(const char *signatures);
