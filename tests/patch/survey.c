/* usage: survey FILE < ADDRESSES
 *
 * Maps a file without running any of it, and plans a patch at each hexadecimal address, which is
 * that of a `syscall` or of bytes that look like one. Prints, for each:
 *
 *     ADDRESS none|before|after WINDOW-START WINDOW-SIZE STUB-ADDRESS STUB-BYTES */
#include "shim/arch/x86_64/decode/planner.h"
#include "shim/arch/x86_64/patch/stub.h"
#include "tests/patch/stage.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_SEGMENTS = 64 };

static Elf64_Phdr segments[MOST_SEGMENTS];
static uintptr_t next_stub = 0x40000000;

static bool map_segment(int fd, const Elf64_Phdr *segment, uintptr_t bias) {
    size_t slack = segment->p_vaddr % PAGE;
    return mmap((void *)(bias + segment->p_vaddr - slack), segment->p_filesz + slack, PROT_READ,
                MAP_PRIVATE | MAP_FIXED, fd, (off_t)(segment->p_offset - slack)) != MAP_FAILED;
}

/* Does as much as the loader would for module_read. Returns the header's address, or zero. */
static uintptr_t map_file(int fd, struct link_map *map) {
    Elf64_Ehdr file;
    if (read(fd, &file, sizeof file) != sizeof file || file.e_phnum > MOST_SEGMENTS ||
        pread(fd, segments, file.e_phnum * sizeof *segments, (off_t)file.e_phoff) <= 0)
        return 0;
    size_t size = 0;
    for (size_t i = 0; i < file.e_phnum; i++)
        size = MAX(size, segments[i].p_vaddr + segments[i].p_memsz);
    void *space = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (space == MAP_FAILED) return 0;

    uintptr_t header = 0;
    map->l_addr = (uintptr_t)space;
    for (const Elf64_Phdr *segment = segments; segment < segments + file.e_phnum; segment++) {
        uintptr_t address = map->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) map->l_ld = (void *)address;
        if (segment->p_type != PT_LOAD || !segment->p_filesz) continue;
        if (!map_segment(fd, segment, map->l_addr)) return 0;
        if (!header) header = address;
    }
    return header;
}

static void report(const struct link_map *map, uintptr_t header, uintptr_t address) {
    uintptr_t bias = map->l_addr;
    struct module module;
    struct plan plan = {.kind = PLAN_NONE};
    if (module_read((uintptr_t)map, header, bias + address, &module))
        plan = plan_site(&module, bias + address + SYSCALL_SIZE);
    /* As if the file lay at its own addresses. */
    plan.pc -= bias;
    plan.start -= bias;
    uint8_t stub[STUB_SIZE];
    if (plan.kind == PLAN_NONE || !stub_assemble(&plan, next_stub, stub)) {
        printf("%lx none\n", address);
        return;
    }
    printf("%lx %s %lx %x %lx ", address, plan.kind == PLAN_BEFORE ? "before" : "after", plan.start,
           plan.size, next_stub);
    next_stub += STUB_SIZE;
    for (size_t i = 0; i < sizeof stub; i++) printf("%02x", stub[i]);
    putchar('\n');
}

int main(int argc, char **argv) {
    stage_start();
    struct link_map map = {0};
    uintptr_t header = argc == 2 ? map_file(open(argv[1], O_RDONLY), &map) : 0;
    if (!header) {
        fprintf(stderr, "usage: survey ELF-FILE < ADDRESSES\n");
        return 2;
    }
    for (uintptr_t address; scanf("%lx", &address) == 1;) report(&map, header, address);
    return 0;
}
