/* The two functions through which a program installs a seccomp filter. Once it is in force, a
 * dormant barrow could not even ask about it without the risk of being killed. */
#include "shim/exports/exports.h"
#include "shim/exports/next.h"
#include "shim/exports/parent_ids.h"
#include "shim/load/load.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

/* glibc's are variadic, and pass on this many words whatever they were given. */
EXPORTED int prctl(int option, long a, long b, long c, long d);
EXPORTED long syscall(long number, long a, long b, long c, long d, long e, long f);

int prctl(int option, long a, long b, long c, long d) {
    FIND_NEXT(prctl);
    if (option != PR_SET_SECCOMP || a != SECCOMP_MODE_FILTER || !b) return next(option, a, b, c, d);
    state_expect_filter();
    int result = next(option, a, b, c, d);
    if (result == 0) state_note_filter((const void *)b);
    return result;
}

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    FIND_NEXT(syscall);
    bool by_prctl = number == SYS_prctl && (int)a == PR_SET_SECCOMP && b == SECCOMP_MODE_FILTER,
         by_seccomp = number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER;
    if (parent_ids_may_concern(number, a, b))
        return parent_ids_call(next, number, a, b, c, d, e, f);
    if (!(by_prctl || by_seccomp) || !c) return next(number, a, b, c, d, e, f);
    state_expect_filter();
    long result = next(number, a, b, c, d, e, f);
    if (result == 0 || (result > 0 && b & SECCOMP_FILTER_FLAG_NEW_LISTENER))
        state_note_filter((const void *)c);
    return result;
}
