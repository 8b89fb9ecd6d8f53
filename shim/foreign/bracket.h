/* Runs code between REQUEST_FOREIGN_ENTER and REQUEST_FOREIGN_LEAVE, however it ends. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* errno passes in and out unchanged. */
void bracket_run(void (*body)(void *), void *argument, int16_t *sleepiness);

/* Whether this thread is in a foreign call that was made on that stack. */
bool bracket_is_open_on(uintptr_t stack_low, size_t stack_size);

/* After waking up: enters the calls that this thread is already in, and counts those that it made
 * while barrow was dormant. */
void brackets_resume(void);
