#include "shim/load/own_stack.h"

#include "runtime/base/pool.h"
#include "shim/arch/own_stack_call.h"

enum { STACK_BYTES = 256 << 10 };

void run_on_own_stack(void (*function)(void *), void *argument) {
    char *stack = pages_map(STACK_BYTES);
    if (!stack) {
        function(argument);
        return;
    }
    own_stack_call(argument, function, stack + STACK_BYTES);
    pages_unmap(stack, STACK_BYTES);
}
