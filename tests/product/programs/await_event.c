/* await_event EVENT: holds 20 threads, prints the number of kernel threads, and waits for a line
 * of input. Then it exits, unless EVENT is segfault or abort, which a new thread brings about. */
#include "gathering.h"

static void *crash(void *event) {
    if (!strcmp(event, "abort")) abort();
    if (!strcmp(event, "segfault")) *(volatile char *)map(1, PROT_NONE, MAP_PRIVATE) = 1;
    return NULL;
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 2);
    gather(20);
    dprintf(STDOUT_FILENO, "kernel threads %ld\n", kernel_threads());
    CHECK_EQ(get_byte(STDIN_FILENO), '\n');
    JOIN(START(crash, argv[1]));
}
