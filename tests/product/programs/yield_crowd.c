/* yield_crowd WAITERS ROUNDS: WAITERS coroutines wait on a silent socket, and are resumed ROUNDS
 * times beside one that keeps yielding. With ROUNDS 0, prints a line and waits for ever. */
#include "yielding.h"

static void keep_yielding(long unused UNUSED) {
    for (;;) yield();
}

NOINLINE static void await_silent_peer(long fd) {
    read_x(fd);
    FAIL("a silent peer spoke");
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 3);
    int ends[2], waiters = atoi(argv[1]), rounds = atoi(argv[2]);
    socket_pair(ends);
    for (int i = 0; i < waiters; i++) spawn(await_silent_peer, ends[0]);
    if (!rounds) {
        run_round();
        passed();
        for (;;) run_round();
    }
    spawn(keep_yielding, 0);
    while (rounds_run < rounds) run_round();
    return passed();
}
