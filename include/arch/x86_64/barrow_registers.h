/* A thread's registers on x86-64; part of barrow_layout.h. */
#pragma once
#include <stdint.h>

/* The last five are in the order that iretq wants. */
struct barrow_registers {
    union {
        uint64_t arg[6];
        struct {
            uint64_t rdi, rsi, rdx, r10, r8, r9;
        };
    };
    uint64_t rax, rbx, rbp, r12, r13, r14, r15, rcx, r11;
    uint64_t rip, cs, rflags, rsp, ss;
};
