#include "stacks/modules.h"

#include "base/text.h"
#include "target/proc.h"

#include <elf.h>
#include <string.h>

struct reading {
    struct modules *modules;
    const struct mounts *mounts;
};

static bool add_mapping(void *context, const struct mapping *mapping) {
    const struct reading *reading = context;
    struct modules *modules = reading->modules;
    if (mapping->executable)
        *APPEND(modules->code, modules->code_count) =
            (struct code_range){mapping->start, mapping->end};
    if (mapping->path[0] != '/' && strcmp(mapping->path, "[vdso]")) return true;

    struct mount *mount = mount_of_device(reading->mounts, mapping->device);
    if (mount && mount->served)
        *APPEND(modules->served, modules->served_count) =
            (struct code_range){mapping->start, mapping->end};

    struct module *last = modules->count ? &modules->all[modules->count - 1] : NULL;
    bool continues = last && !strcmp(last->path, mapping->path);
    /* Some linkers map a small file's first page once for each segment. */
    if (mapping->offset == 0 && !(continues && mapping->start - last->start < 4 * 4096)) {
        last = APPEND(modules->all, modules->count);
        *last = (struct module){.name = text_clean(text_basename(mapping->path)),
                                .path = formatted("%s", mapping->path),
                                .mount = mount,
                                .start = mapping->start,
                                .first_end = mapping->end};
        continues = true;
    }
    if (continues) {
        last->has_code |= mapping->executable;
        last->end = mapping->end;
    }
    return true;
}

void modules_read(struct modules *modules, const struct mounts *mounts) {
    *modules = (struct modules){.process = mounts->process};
    process_visit_maps(mounts->process, add_mapping, &(struct reading){modules, mounts});
}

static void inspect(const struct memory *memory, struct module *module) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[64];
    module->inspected = true;
    module->bias = module->start;
    if (module_is_off_limits(module) ||
        !memory->read(memory, module->start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) || header.e_phnum > COUNT_OF(segments) ||
        !memory->read(memory, module->start + header.e_phoff, segments,
                      header.e_phnum * sizeof *segments))
        return;
    if (header.e_type == ET_EXEC) module->bias = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            module->bias = module->start - segment->p_vaddr;
        if (segment->p_type == PT_LOAD)
            module->end = module->bias + segment->p_vaddr + segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            module->eh_frame_header = module->bias + segment->p_vaddr;
    }
}

struct module *module_at(const struct modules *modules, uint64_t address) {
    size_t low = 0, high = modules->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (modules->all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct module *module = low ? &modules->all[low - 1] : NULL;
    if (!module || !module->has_code) return NULL;
    if (!module->inspected) inspect(&modules->process->memory, module);
    return address < module->end ? module : NULL;
}

static bool ranges_hold(const struct code_range *ranges, size_t count, uint64_t address) {
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address < ranges[middle].start)
            high = middle;
        else if (address >= ranges[middle].end)
            low = middle + 1;
        else
            return true;
    }
    return false;
}

bool modules_generated_code_at(const struct modules *modules, uint64_t address) {
    return ranges_hold(&modules->generated, 1, address);
}

bool modules_hold_code_at(const struct modules *modules, uint64_t address) {
    return ranges_hold(modules->code, modules->code_count, address) ||
           modules_generated_code_at(modules, address);
}

bool modules_could_hang_at(const struct modules *modules, uint64_t address) {
    if (!ranges_hold(modules->served, modules->served_count, address)) return false;
    const struct module *module = module_at(modules, address);
    return !module || module_is_off_limits(module);
}

bool module_is_off_limits(const struct module *module) {
    return module->mount && module->mount->served && module->mount->in_use;
}

bool module_is_barrow(const struct module *module) {
    return module && text_starts_with(module->name, "libbarrow.so");
}

bool modules_include_glibc(const struct modules *modules) {
    for (size_t i = 0; i < modules->count; i++)
        if (text_starts_with(modules->all[i].name, "libc.so.6") ||
            text_starts_with(modules->all[i].name, "libc-2."))
            return true;
    return false;
}

bool modules_hold_barrow_at(const struct modules *modules, uint64_t address) {
    for (const struct module *module = modules->all; module < modules->all + modules->count;
         module++)
        if (module->start <= address && address < module->end) return module_is_barrow(module);
    return false;
}

bool module_is_system(const struct module *module) {
    static const char *const names[] = {"libc.so",   "libpthread.so", "ld-linux", "libstdc++.so",
                                        "libc++.so", "libgcc_s.so",   "[vdso]"};
    for (size_t i = 0; module && i < COUNT_OF(names); i++)
        if (text_starts_with(module->name, names[i])) return true;
    return module_is_barrow(module) || (module && module->is_runtime);
}
