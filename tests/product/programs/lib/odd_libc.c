/* Preloaded after barrow, it makes glibc look like one that breaks the assumption named in ODD. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static bool is_odd(const char *way) {
    const char *wanted = getenv("ODD");
    return wanted && !strcmp(wanted, way);
}

const char *gnu_get_libc_version(void) {
    return is_odd("old") ? "2.27" : is_odd("new") ? "2.99" : NEXT(gnu_get_libc_version)();
}

int __libc_current_sigrtmin(void) {
    return is_odd("signals") ? 33 : NEXT(__libc_current_sigrtmin)();
}

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    if (!is_odd("tid")) return NEXT(pthread_mutex_trylock)(mutex);
    mutex->__data.__owner = -1;
    return 0;
}

int pthread_mutexattr_setrobust(pthread_mutexattr_t *attributes, int robustness) {
    return is_odd("kinds") ? 0 : NEXT(pthread_mutexattr_setrobust)(attributes, robustness);
}
