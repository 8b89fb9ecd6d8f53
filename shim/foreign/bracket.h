/* Runs code between REQUEST_FOREIGN_ENTER and REQUEST_FOREIGN_LEAVE, however it ends. */
#pragma once
#include <stdint.h>

/* errno passes in and out unchanged. */
void bracket_run(void (*body)(void *), void *argument, int16_t *sleepiness);
