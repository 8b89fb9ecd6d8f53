/* conaps COROUTINES NAPS: coroutines of one thread each sleep NAPS times for 10 ms, with a plain
 * blocking call. No sleep may be short. Prints the milliseconds that all of them took. */
#include "round_robin.h"

static void nap(long times) {
    for (long i = 0; i < times; i++) {
        double before = seconds();
        usleep(10000);
        require(seconds() - before >= 0.010, "a full sleep");
        coroutine_yield();
    }
}

int main(int argc, char **argv) {
    long count = argument(argc, argv, 1, 100), naps = argument(argc, argv, 2, 2);
    for (long i = 0; i < count; i++) coroutine_start(nap, naps);
    double began = seconds();
    coroutines_run_to_end();
    printf("%.1f\n", (seconds() - began) * 1e3);
}
