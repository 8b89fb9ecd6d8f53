/* Linked with caller.c, and against definer.c's library. */
#include "../observing.h"
#include "protections.h"

void call_all(long mark);

int main(void) {
    CHECK_EQ(pthread_join(START(do_nothing, 0), NULL), 0); /* JOIN needs glibc 2.31 */
    call_all(0);
    long (*found)(long) = must_find(RTLD_DEFAULT, "indirect");
    CHECK_FOREIGN_CALLS(1, CHECK_EQ(found(10), 12));
    check_no_page_is_writable_and_executable();
    return passed();
}
