/* Prints the size of the stack that a thread gets by default. */
#include "check.h"

static void *own_stack_size(void *argument UNUSED) {
    pthread_attr_t attributes;
    size_t size;
    CHECK_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    CHECK_EQ(pthread_attr_getstacksize(&attributes, &size), 0);
    pthread_attr_destroy(&attributes);
    return (void *)size;
}

int main(void) { printf("%ld\n", JOIN(START(own_stack_size, 0))); }
