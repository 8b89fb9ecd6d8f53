#include "shim/code/code.h"

#include "interpose/arch/program.h"

enum { MOST_MODULES = 1 << 16, NOTE_WORDS = 16 };

static void mix(uint64_t *fingerprint, uint64_t word) {
    *fingerprint ^= word;
    *fingerprint = random_next(fingerprint);
}

static void mix_note(uint64_t *fingerprint, uintptr_t note, size_t size) {
    uint64_t words[NOTE_WORDS] = {0};
    size = MIN(size, sizeof words);
    if (!copy_in(words, note, size)) return;
    for (size_t i = 0; i * sizeof *words < size; i++) mix(fingerprint, words[i]);
}

/* The place of the dynamic section proves that `header` belongs to `map`. */
static bool read_segments(const struct link_map *map, uintptr_t header, uintptr_t address,
                          struct module *module) {
    Elf64_Ehdr file;
    if (!header || !copy_in(&file, header, sizeof file) || memcmp(file.e_ident, ELFMAG, SELFMAG))
        return false;
    *module = (struct module){.header = header,
                              .bias = map->l_addr,
                              .name = (uintptr_t)map->l_name,
                              .fingerprint = header};
    bool belongs = false;
    for (size_t i = 0; i < file.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!copy_in(&segment, header + file.e_phoff + i * sizeof segment, sizeof segment))
            return false;
        struct address_range range = {map->l_addr + segment.p_vaddr, segment.p_filesz};
        mix(&module->fingerprint, range.start ^ range.size << 32);
        if (segment.p_type == PT_DYNAMIC) belongs = range.start == (uintptr_t)map->l_ld;
        if (segment.p_type == PT_GNU_EH_FRAME) module->eh_frame_header = range.start;
        if (segment.p_type == PT_NOTE && belongs)
            mix_note(&module->fingerprint, range.start, range.size);
        if (segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X) &&
            range_has(range, address))
            module->code = range;
    }
    return belongs && module->code.size;
}

bool module_read(uintptr_t link_map, uintptr_t start, uintptr_t address, struct module *module) {
    struct link_map map;
    if (!copy_in(&map, link_map, sizeof map)) return false;
    /* Where segments lie apart, the loader gives each its own start. */
    return read_segments(&map, start, address, module) ||
           read_segments(&map, map.l_addr ? map.l_addr : loader_facts.program_header, address,
                         module);
}

bool module_search(uintptr_t address, struct module *module) {
    uintptr_t nearest = 0, nearest_bias = 0, at = (uintptr_t)loader_facts.modules->r_map;
    struct link_map map;
    /* Another thread may be changing the list, so it might not end. */
    for (int count = 0; at && count < MOST_MODULES && copy_in(&map, at, sizeof map); count++) {
        if (map.l_addr <= address && (!nearest || map.l_addr > nearest_bias)) {
            nearest = at;
            nearest_bias = map.l_addr;
        }
        at = (uintptr_t)map.l_next;
    }
    return nearest && module_read(nearest, 0, address, module);
}

struct address_range module_pages(const struct module *module, struct address_range bytes) {
    /* The kernel will not split the vDSO, whose image ends with its section headers. */
    Elf64_Ehdr file;
    if (module->header == loader_facts.vdso_header && copy_in(&file, module->header, sizeof file))
        bytes = (struct address_range){module->header,
                                       file.e_shoff + file.e_shnum * sizeof(Elf64_Shdr)};
    uintptr_t start = bytes.start / PAGE * PAGE;
    return (struct address_range){start, ROUND_UP(bytes.start + bytes.size, PAGE) - start};
}
