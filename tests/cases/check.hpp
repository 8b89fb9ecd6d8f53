/* The verdicts of check.h for cases in C++, which cannot include it. */
#ifndef CHECK_HPP
#define CHECK_HPP

#include <cstdio>
#include <cstring>
#include <unistd.h>

[[noreturn]] inline void fail_at(const char *file, int line, const char *wanted) {
    dprintf(STDERR_FILENO, "%s:%d: wanted %s, got false\n", basename(file), line, wanted);
    _exit(1);
}

inline int passed() {
    dprintf(STDOUT_FILENO, "ok\n");
    return 0;
}

#define CHECK(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))

#endif
