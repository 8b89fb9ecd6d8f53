#include "shim/code/own_libraries.h"

#include "runtime/base/base.h"

static const void *_Atomic addresses[4];

void own_library_add(const void *address) {
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        const void *found = NULL;
        if (atomic_compare_exchange_strong(&addresses[i], &found, address) || found == address)
            return;
    }
}

const void *own_library(size_t index) {
    return !index                         ? (const void *)addresses
           : index <= COUNT_OF(addresses) ? addresses[index - 1]
                                          : NULL;
}
