/* shim/code: reads the program's modules, which are the files that the loader has mapped, and their
 * unwind tables. It uses interpose/ and runtime/, and changes nothing in the program.
 *
 * A module may be unloaded at any moment, so every read survives a fault. All but loader.c runs
 * behind the gate, and needs neither /proc nor the loader's locks. */
#pragma once
#include "interpose/task/options.h"

#include <link.h>

struct module {
    uintptr_t header, bias, name, eh_frame_header;
    struct address_range code; /* the segment that holds the address asked about */
    uint64_t fingerprint;      /* of its place, its segments and its build id */
};

/* What only libc can tell; decode/loader.c fills it in. */
extern struct loader_facts {
    const struct r_debug *modules;
    char *const *program_name;
    uintptr_t program_header, vdso_header;
} loader_facts;

/* False unless `address` is in the read-only code of the module that `link_map` describes. `start`
 * is where that module seems to begin, or zero. */
bool module_read(uintptr_t link_map, uintptr_t start, uintptr_t address, struct module *module);

/* Behind the gate, where _dl_find_object may not be called: it uses vector registers. This walks
 * the loader's list, so it is slow, and misses dlmopen's namespaces. */
bool module_search(uintptr_t address, struct module *module);

/* The pages to make writable for a change to `bytes`. */
struct address_range module_pages(const struct module *module, struct address_range bytes);
