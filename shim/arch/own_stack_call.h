#pragma once

/* Calls function(argument) with the stack pointer at `top`. */
void own_stack_call(void *argument, void (*function)(void *), void *top);
