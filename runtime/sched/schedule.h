/* The loop that every M runs whenever it is not in the program. */
#pragma once
#include "runtime/core/park.h"

/* Finishes the current G's step, if there is one, and returns the G that is to run the program
 * next on this M. That G is then `current`, with its thread pointer and vector registers loaded. */
struct g *schedule_run(struct m *m);

/* The same, for a caller that has just called the current G's step itself. */
struct g *schedule_after_step(struct m *m, struct g *g, enum step outcome);

/* The life of an M other than the first. */
void schedule_m_main(struct m *m);

void schedule_first(struct m *m, struct g *g);

/* Whether a G that yields would let any other run. */
bool schedule_has_others(struct m *m);
