/* What the processor's own swapcontext needs. */
#pragma once
#include <stddef.h>

/* Where a G has its signal mask. While this is 0, glibc's function does everything. */
extern size_t swapcontext_mask_offset;

/* NULL until swapcontext_find, which shim/exports defines, has set and returned it. */
extern void *swapcontext_of_glibc;
void *swapcontext_find(void);
