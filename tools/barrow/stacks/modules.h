/* The ELF images in the target, and where its code is. */
#pragma once
#include "target/mounts.h"

struct module {
    const char *name; /* cleaned, without its folder */
    char *path;
    struct mount *mount;
    uint64_t start, first_end; /* its first mapping */
    bool has_code;
    bool is_runtime; /* part of a virtual machine whose own frames can be shown in its place */

    /* From its program headers, once it has been found by an address. */
    bool inspected;
    uint64_t bias, end, eh_frame_header;
};

struct code_range {
    uint64_t start, end;
};

struct modules {
    const struct process *process;
    struct module *all;
    size_t count;
    struct code_range *code;
    size_t code_count;
    struct code_range generated; /* by a virtual machine, which alone can unwind through it */
    struct code_range *served;   /* mappings of files that another process or machine serves */
    size_t served_count;
};

void modules_read(struct modules *modules, const struct mounts *mounts);
/* The module whose code or data holds the address, or NULL. */
struct module *module_at(const struct modules *modules, uint64_t address);
/* None of these reads the process. */
bool modules_include_glibc(const struct modules *modules);
bool modules_hold_barrow_at(const struct modules *modules, uint64_t address);
bool modules_hold_code_at(const struct modules *modules, uint64_t address);
bool modules_generated_code_at(const struct modules *modules, uint64_t address);

/* Whether following a word that only may be a pointer could wait for a hung filesystem. */
bool modules_could_hang_at(const struct modules *modules, uint64_t address);
/* Whether reading it, from its file or from the target's memory, could hang. */
bool module_is_off_limits(const struct module *module);
/* Whether it is barrow, libc or a language's runtime, rather than the program. */
bool module_is_system(const struct module *module);
bool module_is_barrow(const struct module *module);
