#include "shim/yield/cxx_streams.h"

#include "shim/code/loader.h"

#include <dlfcn.h>

static struct address_range library;

void cxx_streams_find(void) {
    void *writer = dlsym(RTLD_NEXT, "_ZNSt12__basic_fileIcE6xsputnEPKcl");
    if (writer)
        library = loader_range_of(writer);
    else
        dlerror();
}

bool cxx_streams_hold(const void *code) { return range_has(library, (uintptr_t)code); }
