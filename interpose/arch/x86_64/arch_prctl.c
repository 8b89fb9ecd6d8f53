#include "interpose/arch/arch.h"

#include <asm/prctl.h>

enum { SHADOW_STACK_ENABLE = 0x5001 }; /* newer than some systems' headers */

/* GS is how an M finds itself, and a shadow stack could not follow a G from M to M. */
enum arch_prctl_answer arch_prctl_answer(const uint64_t a[6], long *result) {
    switch ((int)a[0]) {
    case ARCH_SET_GS: *result = a[1] ? -EPERM : 0; break;
    case ARCH_GET_GS:
        *result = copy_out(a[1], &(uint64_t){0}, sizeof(uint64_t)) ? 0 : -EFAULT;
        break;
    case SHADOW_STACK_ENABLE: *result = -EOPNOTSUPP; break;
    case ARCH_SET_CPUID: return ARCH_PRCTL_CHANGES_STATE;
    default: return ARCH_PRCTL_PASSES;
    }
    return ARCH_PRCTL_ANSWERED;
}
