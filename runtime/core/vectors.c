#include "runtime/core/vectors.h"

#include "runtime/base/pool.h"

static APART void save_wide(struct vectors *vectors) {
    vectors->wide = memory_take(vectors_wide_size());
    if (!vectors->wide) fatal("no memory for a thread's registers");
    vectors_save_wide(vectors->wide);
}

struct control_words vectors_save(struct vectors *vectors, enum vector_extent extent) {
    if (LIKELY(!vectors_are_wide(extent))) return vectors_save_usual(vectors, extent);
    save_wide(vectors);
    return (struct control_words){0};
}

void vectors_load(struct vectors *vectors, struct control_words present) {
    if (LIKELY(!vectors->wide)) {
        vectors_load_usual(vectors, present);
        return;
    }
    vectors_load_wide(vectors->wide);
    vectors_drop(vectors);
}

void vectors_drop(struct vectors *vectors) {
    if (vectors->wide) memory_give(vectors->wide, vectors_wide_size());
    vectors->wide = NULL;
}
