/* Some calls cannot be told not to block, so they are made only once poll says that they are ready.
 * If two threads saw the same readiness, the loser would block with all of its coroutines. So each
 * takes a turn for the look and the call, and forked processes share the turns. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct turn {
    _Atomic int64_t *slot;
    int64_t until;
};

bool turns_start(void);

/* True if the descriptor has one of `events` and the turn is the caller's, who must then end it. */
bool turn_begin_if_ready(struct turn *turn, int fd, short events);
void turn_end(const struct turn *turn);
