/* Random functions that end, and whose results depend on every instruction that they run. */
#pragma once
#include "tests/patch/canvas.h"

/* Fills every slot. With `writes_word` false, several threads may run them at once. */
void random_code_fill(struct canvas *canvas, uint64_t *seed, bool writes_word);

struct cpu random_code_input(const struct canvas *canvas, uint64_t *seed);
