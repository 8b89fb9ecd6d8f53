/* Between switch_entries.S and the C that it calls. */
#pragma once
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

int yield_swap_entry(ucontext_t *from, const ucontext_t *to);
int yield_get_entry(ucontext_t *context);
extern char yield_end_entry[];

extern void *yield_real_swapcontext, *yield_real_getcontext, *yield_real_start_context;

/* `stack_pointer` is the one that glibc is about to save. False cancels the switch. */
bool yield_before_swap(ucontext_t *from, const ucontext_t *to, uintptr_t stack_pointer);
void yield_before_get(ucontext_t *context, uintptr_t stack_pointer);
void yield_coroutine_ended(const ucontext_t *successor, uintptr_t stack_pointer);
