#include "shim/code/loader.h"

#include <dlfcn.h>
#include <sys/auxv.h>

struct loader_facts loader_facts = {.modules = &_r_debug, .program_name = &program_invocation_name};

__attribute__((constructor)) void loader_learn(void) {
    int saved = errno;
    loader_facts.program_header = getauxval(AT_PHDR) / PAGE * PAGE;
    loader_facts.vdso_header = getauxval(AT_SYSINFO_EHDR);
    errno = saved;
}

bool loader_find_module(uintptr_t address, struct module *module) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 &&
           module_read((uintptr_t)found.dlfo_link_map, (uintptr_t)found.dlfo_map_start, address,
                       module);
}
