/* Small records of one size, for one thread. malloc would not do: its stack has no bound, and the
 * calls that need records are safe in a signal handler. Zeros are an empty store. */
#pragma once
#include <stddef.h>

struct cells {
    struct cell *free, *blocks;
};

/* Zeroed private memory, or NULL. */
void *cells_map(size_t size);

/* NULL if there is no memory. A cell that was given back stays readable until cells_unmap, and
 * only its first word changes. */
void *cells_take(struct cells *cells, size_t size);
void cells_give(struct cells *cells, void *cell);
void cells_unmap(struct cells *cells);
