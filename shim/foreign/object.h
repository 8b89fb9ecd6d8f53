/* The dynamic symbols and relocations of a loaded ELF object, read from its memory. */
#pragma once
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object {
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    const Elf64_Dyn *dynamic;
    Elf64_Sym *symbols;
    const char *strings;
    const Elf64_Half *versions;
    const uint32_t *gnu_hash, *sysv_hash;
    const Elf64_Rela *relocations[2]; /* of data, and of the PLT */
    size_t relocation_count[2];
};

/* Visits the objects in the order of their loading, except the vDSO, while `visit` returns true.
 * None can be unmapped meanwhile. */
void objects_visit(bool (*visit)(const struct object *, void *), void *argument);

/* Runs `work` under the lock that objects_visit takes, which nests. */
void objects_hold(void (*work)(void *), void *argument);

/* Returns when the dlopen or dlclose that another thread is in has ended. */
void objects_await_loader(void);

/* The first function of that name in an object that was loaded after barrow, or NULL. It takes no
 * lock, so it is for names that glibc's own libraries define. */
void *objects_find_after_barrow(const char *name);

bool object_holds(const struct object *object, const void *address);

/* Until then the loader may write its slots, and its code cannot run. */
bool object_is_relocated(const struct object *object);

/* The object's functions of that name, one for each version. `previous` starts as NULL. */
Elf64_Sym *object_next_function(const struct object *object, const char *name,
                                const Elf64_Sym *previous);

bool object_is_default_version(const struct object *object, const Elf64_Sym *symbol);

/* The word in which the relocation puts a symbol's address, or NULL if it is of another kind. */
uintptr_t *object_slot(const struct object *object, const Elf64_Rela *relocation);

/* Changes a word atomically if it holds `old`, even on a read-only page. False if that page cannot
 * be made writable. */
bool object_replace_word(const struct object *object, uintptr_t *word, uintptr_t old,
                         uintptr_t value);
