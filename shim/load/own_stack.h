#pragma once

/* Calls function(argument) on a stack that is mapped for the purpose, since the caller's may be a
 * coroutine's few kilobytes. If there is no memory, it uses the caller's after all. */
void run_on_own_stack(void (*function)(void *), void *argument);
