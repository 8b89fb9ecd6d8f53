/* dlsym would not do. Before glibc 2.34 it allocates, which locks a mutex and so comes back here,
 * and it misses a librt that only a plugin has loaded. Before 2.36 it gives a function's oldest
 * version, which may have another ABI. */
#include "shim/exports/next.h"

#include "shim/foreign/object.h"
#include "shim/load/glibc.h"

#include <dlfcn.h>

void *next_find(const char *name) {
    int saved = errno;
    void *function = glibc_minor_version() ? objects_find_after_barrow(name) : NULL;
    if (!function) function = dlsym(RTLD_NEXT, name);
    if (!function) dlerror();
    /* A program that was linked with barrow, or looks names up, may not have loaded these. */
    static const char libraries[][12] = {"librt.so.1", "libanl.so.1"};
    for (size_t i = 0; !function && i < COUNT_OF(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY);
        function = library ? dlsym(library, name) : NULL;
        if (!function) dlerror();
    }
    errno = saved;
    return function;
}
