/* Offsets in a ucontext_t, for swapcontext.S. context.c checks them. */
#pragma once

#define CONTEXT_R8 40
#define CONTEXT_R9 48
#define CONTEXT_R12 72
#define CONTEXT_R13 80
#define CONTEXT_R14 88
#define CONTEXT_R15 96
#define CONTEXT_RDI 104
#define CONTEXT_RSI 112
#define CONTEXT_RBP 120
#define CONTEXT_RBX 128
#define CONTEXT_RDX 136
#define CONTEXT_RCX 152
#define CONTEXT_RSP 160
#define CONTEXT_RIP 168
#define CONTEXT_FPREGS 224
#define CONTEXT_MASK 296
#define CONTEXT_FPREGS_MEMORY 424
#define CONTEXT_MXCSR 448
