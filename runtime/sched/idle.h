/* What an M does when its own queues are empty. */
#pragma once
#include "runtime/core/park.h"

/* Looks further afield, for a short while. Returns a G; or NULL, either with new work on the M's P
 * or with that P given up. */
struct g *idle_search(struct m *m);

/* The M has found work, or gives its P away. */
void idle_stop_spinning(struct m *m);

/* Takes a P that is to be had at once, for a G that has lost its own. */
bool idle_regain_p(struct m *m, struct g *g);

/* Sleeps until the M has a P or an owner, or exits. */
void idle_wait(struct m *m);

/* Takes a sleeping M off the idle list, or returns NULL. */
struct m *idle_take_m(void);
