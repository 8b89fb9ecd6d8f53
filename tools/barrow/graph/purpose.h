/* Why a thread waits on a condition or semaphore, as far as its names tell. Programs agree well on
 * these words: nobody calls a function borrow_connection that waits for work. */
#pragma once
#include "graph/waits.h"

/* `variable` names the thing waited on, or is NULL. */
enum purpose purpose_of(const struct stack *stack, const char *variable);

/* Whether a name has one of these words, which are in lower case with spaces between. Words end at
 * punctuation, digits and capitals. */
bool name_has_word(const char *name, const char *words);
/* The same, for the innermost few functions of the program's and all that they have called. */
bool stack_has_word(const struct stack *stack, const char *words);
/* Whether a running thread is only waiting for another, by spinning or yielding. */
bool stack_spins(const struct stack *stack);
