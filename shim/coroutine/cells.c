#include "shim/coroutine/cells.h"
#include "runtime/base/pool.h"
#include <sys/mman.h>

enum { BLOCK_SIZE = 16 * 1024 };

struct cell {
    struct cell *next;
};

void *cells_map(size_t size) { return pages_map(size); }

static void add_block(struct cells *cells, size_t size) {
    struct cell *block = cells_map(BLOCK_SIZE);
    if (!block) return;
    block->next = cells->blocks;
    cells->blocks = block;
    for (size_t i = BLOCK_SIZE / size - 1; i > 0; i--) cells_give(cells, (char *)block + i * size);
}

void *cells_take(struct cells *cells, size_t size) {
    if (!cells->free) add_block(cells, size);
    struct cell *cell = cells->free;
    if (cell) cells->free = cell->next;
    return cell;
}

void cells_give(struct cells *cells, void *cell) {
    ((struct cell *)cell)->next = cells->free;
    cells->free = cell;
}

void cells_unmap(struct cells *cells) {
    for (struct cell *block = cells->blocks, *next; block; block = next) {
        next = block->next;
        munmap(block, BLOCK_SIZE);
    }
    *cells = (struct cells){0};
}
