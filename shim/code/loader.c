#include "shim/code/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* struct dl_find_object, which came with glibc 2.35. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end, link_map, eh_frame, reserved[7];
};

static int (*find_object)(uintptr_t address, struct found_object *found);

struct loader_facts loader_facts = {.modules = &_r_debug, .program_name = &program_invocation_name};

void loader_learn(void) {
    if (loader_facts.program_header) return;
    int saved = errno;
    loader_facts.program_header = getauxval(AT_PHDR) / PAGE * PAGE;
    loader_facts.vdso_header = getauxval(AT_SYSINFO_EHDR);
    *(void **)&find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
    if (!find_object) dlerror(); /* the program must not find it */
    errno = saved;
}

bool loader_find_module(uintptr_t address, struct module *module) {
    struct found_object found;
    if (!find_object) return module_search(address, module);
    return find_object(address, &found) == 0 &&
           module_read(found.link_map, found.start, address, module);
}

enum loader_answer loader_has_finished(const void *address) {
    struct found_object found;
    if (!find_object) return LOADER_CANNOT_TELL;
    return find_object((uintptr_t)address, &found) == 0 ? LOADER_YES : LOADER_NO;
}

static int widen_to_module(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct address_range *range = argument;
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (const Elf64_Phdr *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        start = MIN(start, module->dlpi_addr + segment->p_vaddr);
        end = MAX(end, module->dlpi_addr + segment->p_vaddr + segment->p_memsz);
    }
    if (range->start < start || range->start >= end) return 0;
    *range = (struct address_range){start, end - start};
    return 1;
}

struct address_range loader_range_of(const void *address) {
    struct address_range range = {(uintptr_t)address, 0};
    dl_iterate_phdr(widen_to_module, &range);
    return range;
}

/* For a library that was preloaded through a symbolic link. */
static void *open_beside_real_file(const char *soname) {
    Dl_info self;
    char *file = dladdr(&loader_facts, &self) ? realpath(self.dli_fname, NULL) : NULL, *path = NULL;
    if (file) *strrchr(file, '/') = '\0';
    bool is_named = file && asprintf(&path, "%s/barrow/%s", file, soname) >= 0;
    void *library = is_named ? dlopen(path, RTLD_LOCAL | RTLD_NOW) : NULL;
    if (is_named) free(path);
    free(file);
    return library;
}

/* The loader worked $ORIGIN out at load, so it holds wherever the program has gone since. */
void *loader_open_own(const char *soname) {
    char path[NAME_MAX];
    snprintf(path, sizeof path, "$ORIGIN/barrow/%s", soname);
    return dlopen(path, RTLD_LOCAL | RTLD_NOW) ?: open_beside_real_file(soname)
                                               ?: dlopen(soname, RTLD_LOCAL | RTLD_NOW);
}
