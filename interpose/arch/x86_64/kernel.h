/* What the kernel of x86-64 has that others lack. */
#pragma once
#include "interpose/arch/x86_64/numbers.h"

#include <linux/audit.h>

#define AUDIT_ARCH_OWN AUDIT_ARCH_X86_64
#define USER_ADDRESS_END ((1UL << 47) - PAGE)

enum { RED_ZONE = 128 };

struct fault_detail {
    uint32_t error;
    uint8_t trap;
};
