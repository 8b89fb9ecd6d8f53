/* Starts and joins more threads at a time than glibc keeps stacks for, and prints the page faults
 * for each 100 threads. A stack that is mapped anew has at least one. */
#include "check.h"
#include <sys/resource.h>

enum { AT_A_TIME = 20, ROUNDS = 200 };

static long faults_after_rounds(int rounds) {
    pthread_t threads[AT_A_TIME];
    while (rounds--) {
        for (int i = 0; i < AT_A_TIME; i++) threads[i] = START(do_nothing, 0);
        for (int i = 0; i < AT_A_TIME; i++) JOIN(threads[i]);
    }
    struct rusage usage;
    MUST(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_minflt;
}

int main(void) {
    long before = faults_after_rounds(5);
    printf("%ld\n", (faults_after_rounds(ROUNDS) - before) * 100 / ROUNDS / AT_A_TIME);
}
