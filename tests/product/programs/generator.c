/* A generator that sleeps between its values, and the consumer that prints them. It relies on
 * Linux's order of execution: each resume gives exactly one value. */
#include "yielding.h"

static int value;

static void produce(long count) {
    for (int i = 1; i <= count; i++) {
        printf("making %d\n", i);
        sleep_fully(2);
        value = i * i;
        yield();
    }
}

int main(void) {
    struct task *generator = task_make(produce, 5, USUAL_STACK);
    while (!resume(generator)) printf("got %d\n", value);
}
