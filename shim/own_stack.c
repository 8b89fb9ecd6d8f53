#include "shim/own_stack.h"

#include "runtime/pool.h"

enum { STACK_BYTES = 256 << 10 };

/* own_stack_call.S */
void own_stack_call(void *argument, void (*function)(void *), void *top);

void run_on_own_stack(void (*function)(void *), void *argument) {
    char *stack = pages_map(STACK_BYTES);
    if (!stack) {
        function(argument);
        return;
    }
    own_stack_call(argument, function, stack + STACK_BYTES);
    pages_unmap(stack, STACK_BYTES);
}
