/* Defines functions in each way that a linker knows. Their results include MARK, which tells one
 * copy of the library from another. */
#ifndef MARK
#define MARK 0
#endif

long plain(long value) { return value + 1 + MARK; }

static long chosen(long value) { return value + 2 + MARK; }
__attribute__((used)) static long (*choose(void))(long) { return chosen; }
long indirect(long value) __attribute__((ifunc("choose")));

long versioned_old(long value) { return value + 3 + MARK; }
long versioned_new(long value) { return value + 4 + MARK; }
__asm__(".symver versioned_old, versioned@OLD\n"
        ".symver versioned_new, versioned@@NEW");
