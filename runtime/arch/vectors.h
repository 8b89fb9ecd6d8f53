/* Saving and loading the floating-point and vector registers. The usual ones fit in a struct
 * vectors. When the program uses more, they are "wide", and need an area of their own. */
#pragma once
#include "runtime/arch/compiler.h"

/* This gives struct vectors, struct control_words, VECTORS_LARGEST and VECTORS_CLEARED_SIZE. */
#if defined(__x86_64__)
#include "runtime/arch/x86_64/vectors.h"
#endif

/* How much of them the program may be using. */
enum vector_extent {
    VECTORS_CONTROL, /* only the control and status words */
    VECTORS_XMM,     /* those, and the 128-bit registers */
    VECTORS_BASIC,   /* those, and their upper halves */
    VECTORS_ALL,
};

/* False if the registers cannot be saved, or need more than VECTORS_LARGEST bytes. */
bool vectors_probe(void);

bool vectors_are_wide(enum vector_extent extent);
size_t vectors_wide_size(void);
void vectors_save_wide(void *area);
void vectors_load_wide(const void *area);

/* Reading the control words is slow, so saving returns them for the next load. */
struct control_words vectors_save_usual(struct vectors *vectors, enum vector_extent extent);
void vectors_load_usual(const struct vectors *vectors, struct control_words present);

/* The registers as the kernel writes them in a signal frame. `area` has VECTORS_LARGEST bytes,
 * aligned to 64. Saving returns the size, and leaves the registers as a handler finds them. */
size_t vectors_save_frame(void *area);

/* A frame's size, from its first 512 bytes. */
size_t vectors_frame_size(const void *area);

/* False if the program has made the frame invalid. */
bool vectors_load_frame(void *area);
void vectors_reset(void);
