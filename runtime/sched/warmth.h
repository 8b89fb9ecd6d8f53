/* With a thousand runnable Gs, each has left the caches by the time that its turn comes, and a
 * server then spends half its time on misses. Two things help: fetching the next G's memory early,
 * and letting a G whose peer answers at once go on while it is warm. */
#pragma once
#include "runtime/core/park.h"

/* A G has just been taken from a long queue. */
void warmth_fetch_ahead(struct p *p);

/* Between two Gs of a long queue: polls, if that has lately found warm Gs. */
void warmth_poll(struct p *p);
