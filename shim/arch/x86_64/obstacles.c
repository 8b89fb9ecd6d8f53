/* What the gate needs of the processor. This is ordinary code. */
#include "shim/arch/gate.h"

#include <asm/hwcap2.h>
#include <sys/auxv.h>

static bool has_shadow_stack(void) {
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer)); /* does nothing without one */
    return pointer;
}

const char *gate_find_obstacle(void) {
    if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
        return "the processor or the kernel lacks FSGSBASE";
    if (gate_register_is_taken()) return "the program uses the GS register";
    if (has_shadow_stack()) return "the program has a shadow stack";
    return NULL;
}
