/* The address space in a core file: its segments, and behind them the files that were mapped. */
#pragma once
#include "target/proc.h"

#include <elf.h>

struct core_memory;

/* `file` is the core's descriptor. The mapped files are sought under the folder `root`. */
struct core_memory *core_memory_begin(int file, const char *root);
void core_memory_add_segment(struct core_memory *memory, const Elf64_Phdr *segment);
void core_memory_add_mapping(struct core_memory *memory, uint64_t start, uint64_t end,
                             uint64_t offset, const char *path);
/* Comes before the rest. */
void core_memory_finish(struct core_memory *memory, uint64_t vdso);

/* Reads as much as is there, and gives the length. */
size_t core_memory_read(const struct core_memory *memory, uint64_t address, void *buffer,
                        size_t size);
/* As proc_visit_maps does. */
void core_memory_visit(const struct core_memory *memory,
                       bool (*visit)(void *context, const struct mapping *mapping), void *context);
/* A new descriptor of the file that was mapped at an address. -1 if that is missing or has been
 * replaced, which is said once. */
int core_memory_open_file(const struct core_memory *memory, uint64_t address);
const char *core_memory_root(const struct core_memory *memory);
