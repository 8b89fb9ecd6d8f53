/* A G's floating-point and vector registers. Code behind the gate leaves them alone, so they stay
 * in the processor until the G leaves its M. */
#pragma once
#include "runtime/arch/vectors.h"
#include "runtime/base/base.h"

/* Reading the words is slow, so saving returns them for the next load. Zeros mean unknown. */
struct control_words vectors_save(struct vectors *vectors, enum vector_extent extent);
void vectors_load(struct vectors *vectors, struct control_words present);
void vectors_drop(struct vectors *vectors);
