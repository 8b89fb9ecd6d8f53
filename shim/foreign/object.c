#include "shim/foreign/object.h"
#include "shim/arch/glibc.h"
#include "shim/code/loader.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, VERSION_HIDDEN = 0x8000 };

static const Elf64_Phdr *segment_at(const struct object *object, uintptr_t address) {
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD &&
            address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static const Elf64_Phdr *segment_of_type(const struct object *object, uint32_t type) {
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == type) return &object->segments[i];
    return NULL;
}

bool object_holds(const struct object *object, const void *address) {
    return segment_at(object, (uintptr_t)address);
}

/* The loader has added the object's base to the entries below, unless they are read-only. */
static bool read_dynamic_section(struct object *object, const Elf64_Dyn *dynamic) {
    object->dynamic = dynamic;
    for (const Elf64_Dyn *entry = object->dynamic; entry->d_tag != DT_NULL; entry++) {
        uintptr_t address = entry->d_un.d_ptr;
        void *table = (void *)(address < object->base ? object->base + address : address);
        size_t count = entry->d_un.d_val / sizeof(Elf64_Rela);
        switch (entry->d_tag) {
        case DT_SYMTAB: object->symbols = table; break;
        case DT_STRTAB: object->strings = table; break;
        case DT_VERSYM: object->versions = table; break;
        case DT_GNU_HASH: object->gnu_hash = table; break;
        case DT_HASH: object->sysv_hash = table; break;
        case DT_RELA: object->relocations[0] = table; break;
        case DT_RELASZ: object->relocation_count[0] = count; break;
        case DT_JMPREL: object->relocations[1] = table; break;
        case DT_PLTRELSZ: object->relocation_count[1] = count; break;
        default: break;
        }
    }
    return object->symbols && object->strings;
}

struct visitor {
    bool (*visit)(const struct object *, void *);
    void *argument;
};

static int visit_one(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    const struct visitor *visitor = data;
    struct object object = {
        .base = info->dlpi_addr, .segments = info->dlpi_phdr, .segment_count = info->dlpi_phnum};
    const Elf64_Phdr *dynamic = segment_of_type(&object, PT_DYNAMIC);
    if (segment_at(&object, getauxval(AT_SYSINFO_EHDR)) || !dynamic ||
        !read_dynamic_section(&object, (const Elf64_Dyn *)(object.base + dynamic->p_vaddr)))
        return 0;
    return !visitor->visit(&object, visitor->argument);
}

void objects_visit(bool (*visit)(const struct object *, void *), void *argument) {
    dl_iterate_phdr(visit_one, &(struct visitor){visit, argument});
}

struct holder {
    void (*work)(void *);
    void *argument;
};

static bool work_once(const struct object *first, void *data) {
    (void)first;
    const struct holder *holder = data;
    holder->work(holder->argument);
    return false;
}

void objects_hold(void (*work)(void *), void *argument) {
    objects_visit(work_once, &(struct holder){work, argument});
}

/* dladdr takes the lock that dlopen and dlclose hold throughout. */
void objects_await_loader(void) { dladdr(NULL, &(Dl_info){0}); }

static uintptr_t page_of(uintptr_t address) { return address & -(uintptr_t)PAGE_BYTES; }

/* Has the kernel add zero to a word. */
static bool is_read_only(uintptr_t address) {
    return sys(SYS_futex, &(uint32_t){0}, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
               FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) == -EFAULT;
}

/* Protecting part of an object is the loader's last step. Where there is no such part, an address
 * that has been filled in must do. */
static bool looks_relocated(const struct object *object) {
    const Elf64_Phdr *relro = segment_of_type(object, PT_GNU_RELRO);
    uintptr_t start = relro ? object->base + relro->p_vaddr : 0;
    if (relro && page_of(start) < page_of(start + relro->p_memsz))
        return is_read_only(page_of(start));
    for (size_t i = 0; i < object->relocation_count[0]; i++) {
        const Elf64_Rela *relocation = &object->relocations[0][i];
        if (relocation_is_relative(ELF64_R_TYPE(relocation->r_info)))
            return *(uintptr_t *)(object->base + relocation->r_offset) >= object->base;
    }
    return true;
}

bool object_is_relocated(const struct object *object) {
    enum loader_answer answer = loader_has_finished(object->dynamic);
    return answer == LOADER_CANNOT_TELL ? looks_relocated(object) : answer == LOADER_YES;
}

/* The symbols that share the name's hash bucket, by index. Zero starts and ends the chain. */

static uint32_t next_in_gnu_chain(const uint32_t *table, const char *name, uint32_t index) {
    uint32_t bucket_count = table[0], first_symbol = table[1], bloom_words = table[2];
    const uint32_t *buckets = table + 4 + 2 * bloom_words, *chain = buckets + bucket_count;
    if (index) return chain[index - first_symbol] & 1 ? 0 : index + 1;
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++) hash = hash * 33 + (unsigned char)*c;
    return bucket_count ? buckets[hash % bucket_count] : 0;
}

static uint32_t next_in_sysv_chain(const uint32_t *table, const char *name, uint32_t index) {
    uint32_t bucket_count = table[0];
    const uint32_t *buckets = table + 2, *chain = buckets + bucket_count;
    if (index) return chain[index];
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ (hash & 0xf0000000) >> 24) & 0x0fffffff;
    }
    return bucket_count ? buckets[hash % bucket_count] : 0;
}

static uint32_t next_in_chain(const struct object *object, const char *name, uint32_t index) {
    if (object->gnu_hash) return next_in_gnu_chain(object->gnu_hash, name, index);
    return object->sysv_hash ? next_in_sysv_chain(object->sysv_hash, name, index) : 0;
}

static bool defines_function(const struct object *object, const Elf64_Sym *symbol) {
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS) return false;
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (type != STT_NOTYPE) return type == STT_FUNC || type == STT_GNU_IFUNC;
    /* Assembly often leaves the type out. An address outside the object is a replacement. */
    const Elf64_Phdr *segment = segment_at(object, object->base + symbol->st_value);
    return !segment || segment->p_flags & PF_X;
}

Elf64_Sym *object_next_function(const struct object *object, const char *name,
                                const Elf64_Sym *previous) {
    uint32_t index = previous ? (uint32_t)(previous - object->symbols) : 0;
    while ((index = next_in_chain(object, name, index))) {
        Elf64_Sym *symbol = &object->symbols[index];
        if (!strcmp(object->strings + symbol->st_name, name) && defines_function(object, symbol))
            return symbol;
    }
    return NULL;
}

bool object_is_default_version(const struct object *object, const Elf64_Sym *symbol) {
    return !object->versions || !(object->versions[symbol - object->symbols] & VERSION_HIDDEN);
}

void *objects_find_after_barrow(const char *name) {
    const struct link_map *map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC) map = map->l_next;
    while (map && (map = map->l_next)) {
        struct object object = {.base = map->l_addr};
        if (!map->l_ld || !read_dynamic_section(&object, map->l_ld)) continue;
        const Elf64_Sym *symbol = object_next_function(&object, name, NULL);
        while (symbol && !object_is_default_version(&object, symbol))
            symbol = object_next_function(&object, name, symbol);
        if (!symbol) continue;
        void *address = (void *)(object.base + symbol->st_value);
        return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)()
                                                               : address;
    }
    return NULL;
}

uintptr_t *object_slot(const struct object *object, const Elf64_Rela *relocation) {
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    if (!relocation_holds_address(type)) return NULL;
    if (relocation->r_addend || relocation->r_offset % sizeof(uintptr_t)) return NULL;
    return (uintptr_t *)(object->base + relocation->r_offset);
}

static int protection_at(const struct object *object, uintptr_t address) {
    const Elf64_Phdr *relro = segment_of_type(object, PT_GNU_RELRO);
    if (relro && address >= page_of(object->base + relro->p_vaddr) &&
        address < page_of(object->base + relro->p_vaddr + relro->p_memsz) &&
        object_is_relocated(object))
        return PROT_READ;
    uint32_t flags = segment_at(object, address)->p_flags;
    return PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);
}

/* Some linkers put symbols and code on one page. It stays executable, since others may run it. */
bool object_replace_word(const struct object *object, uintptr_t *word, uintptr_t old,
                         uintptr_t value) {
    int protection = protection_at(object, (uintptr_t)word);
    bool read_only = !(protection & PROT_WRITE);
    void *page = (void *)page_of((uintptr_t)word);
    if (read_only && mprotect(page, PAGE_BYTES, protection | PROT_WRITE) != 0) return false;
    __sync_bool_compare_and_swap(word, old, value);
    if (read_only) mprotect(page, PAGE_BYTES, protection);
    return true;
}
