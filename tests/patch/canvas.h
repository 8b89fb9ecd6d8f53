/* A library whose functions a test writes at run time, and a way to run them on chosen registers.
 */
#pragma once

#define CANVAS_SLOTS 64
#define CANVAS_SLOT_SIZE 256

#ifndef __ASSEMBLER__
#include "runtime/base/base.h"

struct canvas {
    void *library;
    uint8_t *slots;
    uint64_t *word; /* a variable of the library's */
    uint8_t code[CANVAS_SLOTS][CANVAS_SLOT_SIZE];
};

/* Fills `code` with functions that only return. */
void canvas_clear(struct canvas *canvas);

/* From the start of a slot to the library's variable. */
int32_t canvas_distance_to_word(size_t slot);

/* Loads a copy of the library that holds `code`. Every copy has the same build id. */
void canvas_load(struct canvas *canvas);
void canvas_unload(struct canvas *canvas);

static inline uint8_t *canvas_slot(const struct canvas *canvas, size_t slot) {
    return canvas->slots + slot * CANVAS_SLOT_SIZE;
}

struct cpu {
    uint64_t rax, rdx, rsi, rdi, r8, r9, r10, flags;
};

/* Calls `function` on these registers, and stores what it leaves in them. */
void cpu_run(struct cpu *cpu, const void *function);
#endif
