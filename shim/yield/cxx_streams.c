#include "shim/yield/cxx_streams.h"
#include <dlfcn.h>
#include <link.h>

static uintptr_t start, size;

void cxx_streams_find(void) {
    void *writer = dlsym(RTLD_NEXT, "_ZNSt12__basic_fileIcE6xsputnEPKcl");
    struct dl_find_object library;
    if (!writer) {
        dlerror();
    } else if (_dl_find_object(writer, &library) == 0) {
        start = (uintptr_t)library.dlfo_map_start;
        size = (uintptr_t)library.dlfo_map_end - start;
    }
}

bool cxx_streams_hold(const void *code) { return (uintptr_t)code - start < size; }
