/* Calls definer.c's functions in each way that a compiler knows. Part of a program or a library. */
#include "../observing.h"

long plain(long), indirect(long), versioned(long), old_version(long);
__asm__(".symver old_version, versioned@OLD");

static long (*volatile const in_a_table)(long) = plain;
static long (*volatile saved_by_constructor)(long);

__attribute__((constructor)) static void save_pointer(void) { saved_by_constructor = plain; }

void call_all(long mark) {
    for (int round = 0; round < 2; round++) { /* the first binds lazily */
        CHECK_FOREIGN_CALLS(1, CHECK_EQ(plain(10), 11 + mark));
        CHECK_FOREIGN_CALLS(1, CHECK_EQ(indirect(10), 12 + mark));
        CHECK_FOREIGN_CALLS(1, CHECK_EQ(old_version(10), 13 + mark));
        CHECK_FOREIGN_CALLS(1, CHECK_EQ(versioned(10), 14 + mark));
        CHECK_FOREIGN_CALLS(1, CHECK_EQ(in_a_table(10), 11 + mark));
        CHECK_FOREIGN_CALLS(1, CHECK_EQ(saved_by_constructor(10), 11 + mark));
    }
    CHECK(in_a_table == plain);
}
