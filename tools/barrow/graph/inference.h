/* The edges that nothing records: who has the read lock, the pool's connections, or the job whose
 * result others wait for. */
#pragma once
#include "graph/graph.h"

void infer_edges(struct graph *graph);

/* How many of the program's functions, from the outermost in, the two have in common. */
size_t threads_kinship(const struct snapshot *snapshot, const struct thread *a,
                       const struct thread *b);
size_t stack_own_depth(const struct stack *stack);
