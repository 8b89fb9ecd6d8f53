#include "shim/coroutine/cxx_exceptions.h"
#include <dlfcn.h>
#include <stddef.h>

static struct cxx_exceptions *(*get_globals)(void);

void cxx_exceptions_find(void) {
    get_globals = dlsym(RTLD_DEFAULT, "__cxa_get_globals");
    /* The first call binds lazily, which takes more stack than a coroutine may have. */
    if (!cxx_exceptions_of_thread()) dlerror();
}

struct cxx_exceptions *cxx_exceptions_of_thread(void) {
    return get_globals ? get_globals() : NULL;
}
