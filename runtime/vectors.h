/* A G's floating-point and vector registers. Code behind the gate leaves them alone, so they stay
 * in the processor until the G leaves its M. */
#pragma once
#include "runtime/base.h"

enum { XSAVE_LARGEST = 12 << 10 };

/* How much of them the program may be using. */
enum vector_extent {
    VECTORS_CONTROL, /* only the control and status words */
    VECTORS_XMM,     /* those, and xmm0 to xmm15 */
    VECTORS_BASIC,   /* those, and their upper halves */
    VECTORS_ALL,
};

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
    _Alignas(16) uint8_t xmm[16][16];
};

/* False if the processor lacks XSAVE, or has more state than XSAVE_LARGEST. */
bool vectors_probe(void);

/* Reading the words is slow, so saving returns them for the next load. Zeros mean unknown. */
struct control_words vectors_save(struct vectors *vectors, enum vector_extent extent);
void vectors_load(struct vectors *vectors, struct control_words present);
void vectors_drop(struct vectors *vectors);

/* The registers as the kernel writes them in a signal frame. `area` has XSAVE_LARGEST bytes,
 * aligned to 64. Saving returns the size, and leaves the registers as a handler finds them. */
size_t vectors_save_frame(void *area);

/* A frame's size, from its first 512 bytes. */
size_t vectors_frame_size(const void *area);

/* False if the program has made the frame invalid. */
bool vectors_load_frame(void *area);
void vectors_reset(void);
