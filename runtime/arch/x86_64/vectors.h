/* The floating-point and vector registers of x86-64, as a G keeps them. */
#pragma once
#include "runtime/arch/compiler.h"

enum { XSAVE_LARGEST = 12 << 10, VECTORS_LARGEST = XSAVE_LARGEST };

struct control_words {
    uint32_t mxcsr;
    uint16_t x87_control, x87_status;
    uint32_t pkru;
};

struct vectors {
    void *wide; /* an XSAVE area, if more than this structure had to be saved */
    struct control_words words;
    bool has_xmm;
    bool rest_is_clear; /* every other register was zero, and the program may rely on that */
    /* A new G need not clear what follows. */
    _Alignas(16) uint8_t xmm[16][16];
};

#define VECTORS_CLEARED_SIZE offsetof(struct vectors, xmm)
