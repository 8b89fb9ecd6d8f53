#include "target/core_memory.h"

#include "base/map.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_PROGRAM_HEADERS = 64 };

struct mapped_file {
    char *path;
    uint64_t first_page; /* where that is mapped, or 0 */
    int descriptor;
    const char *problem; /* why there is no descriptor */
    bool is_tried, is_reported;
};

/* A segment of the core, or a mapping of `file`. */
struct range {
    uint64_t start, end, offset;
    uint64_t stored; /* how much of a segment is in the core */
    bool executable;
    struct mapped_file *file;
};

struct ranges {
    struct range *all;
    size_t count;
};

struct core_memory {
    int descriptor;
    const char *root;
    uint64_t vdso;
    struct ranges segments, mappings;
    struct map files; /* by path */
};

struct core_memory *core_memory_begin(int file, const char *root) {
    struct core_memory *memory = allocate(1, sizeof *memory);
    *memory = (struct core_memory){.descriptor = file, .root = root};
    return memory;
}

const char *core_memory_root(const struct core_memory *memory) { return memory->root; }

void core_memory_add_segment(struct core_memory *memory, const Elf64_Phdr *segment) {
    uint64_t end = segment->p_vaddr + segment->p_memsz;
    if (end > segment->p_vaddr)
        *APPEND(memory->segments.all, memory->segments.count) =
            (struct range){segment->p_vaddr,        end, segment->p_offset, segment->p_filesz,
                           segment->p_flags & PF_X, NULL};
}

void core_memory_add_mapping(struct core_memory *memory, uint64_t start, uint64_t end,
                             uint64_t offset, const char *path) {
    if (end <= start) return;
    struct map_entry *entry = map_insert(&memory->files, path, strlen(path) + 1);
    struct mapped_file *file = entry->value ?: (entry->value = allocate(1, sizeof *file));
    file->path = entry->key;
    if (offset == 0 && !file->first_page) file->first_page = start;
    *APPEND(memory->mappings.all, memory->mappings.count) =
        (struct range){start, end, offset, .file = file};
}

static int by_start(const void *left, const void *right) {
    return DESCENDING(((const struct range *)right)->start, ((const struct range *)left)->start);
}

void core_memory_finish(struct core_memory *memory, uint64_t vdso) {
    memory->vdso = vdso;
    sort(memory->segments.all, memory->segments.count, sizeof(struct range), by_start);
    sort(memory->mappings.all, memory->mappings.count, sizeof(struct range), by_start);
}

static const struct range *range_at(const struct ranges *ranges, uint64_t address) {
    for (size_t low = 0, high = ranges->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address < ranges->all[middle].start)
            high = middle;
        else if (address >= ranges->all[middle].end)
            low = middle + 1;
        else
            return &ranges->all[middle];
    }
    return NULL;
}

static size_t read_part(int descriptor, uint64_t offset, void *buffer, size_t size, uint64_t most) {
    ssize_t length = pread(descriptor, buffer, size < most ? size : most, (off_t)offset);
    return length < 0 ? 0 : (size_t)length;
}

static size_t read_stored(const struct core_memory *memory, uint64_t address, void *buffer,
                          size_t size) {
    const struct range *segment = range_at(&memory->segments, address);
    uint64_t within = segment ? address - segment->start : 0;
    if (!segment || within >= segment->stored) return 0;
    return read_part(memory->descriptor, segment->offset + within, buffer, size,
                     segment->stored - within);
}

/* A core keeps the first page of each ELF image, which has its sizes and its build id. */
static bool is_same_image(const struct core_memory *memory, const struct mapped_file *file) {
    char then[PAGE], now[PAGE];
    size_t length = read_part(file->descriptor, 0, now, PAGE, PAGE);
    if (read_stored(memory, file->first_page, then, PAGE) < PAGE || memcmp(then, ELFMAG, SELFMAG))
        return true;
    return length >= sizeof(Elf64_Ehdr) && !memcmp(then, now, length);
}

/* Opening a device could have effects, so only a regular file is opened. */
static int descriptor_of(const struct core_memory *memory, struct mapped_file *file) {
    if (file->is_tried) return file->descriptor;
    struct stat status;
    char *path = formatted("%s%s", memory->root, file->path), *mark = strstr(path, " (deleted)");
    if (mark) *mark = '\0';
    bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    file->is_tried = true;
    file->descriptor = is_regular ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    file->problem = "cannot be read here";
    free(path);
    if (file->descriptor >= 0 && !is_same_image(memory, file)) {
        close(file->descriptor);
        file->descriptor = -1;
        file->problem = "has changed since the core was made";
    }
    return file->descriptor;
}

static size_t read_mapped(const struct core_memory *memory, uint64_t address, void *buffer,
                          size_t size) {
    const struct range *mapping = range_at(&memory->mappings, address);
    if (!mapping) return 0;
    uint64_t offset = mapping->offset + (address - mapping->start), most = mapping->end - address;
    size_t length = read_part(descriptor_of(memory, mapping->file), offset, buffer, size, most);
    /* The rest of a file's last page is zeros. */
    while (length > 0 && length < size && (address + length) % PAGE) ((char *)buffer)[length++] = 0;
    return length;
}

size_t core_memory_read(const struct core_memory *memory, uint64_t address, void *buffer,
                        size_t size) {
    size_t done = 0;
    for (size_t part = 1; part > 0 && done < size; done += part)
        part = read_stored(memory, address + done, (char *)buffer + done, size - done)
                   ?: read_mapped(memory, address + done, (char *)buffer + done, size - done);
    return done;
}

/* gcore has no segment for what it leaves out, so the image's own headers must tell. */
static bool is_executable(const struct core_memory *memory, const struct range *mapping) {
    const struct range *segment = range_at(&memory->segments, mapping->start);
    if (segment) return segment->executable;
    Elf64_Ehdr header;
    Elf64_Phdr parts[MOST_PROGRAM_HEADERS];
    uint64_t image = mapping->file->first_page;
    if (core_memory_read(memory, image, &header, sizeof header) < sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG))
        return false;
    size_t count =
        core_memory_read(memory, image + header.e_phoff, parts, sizeof parts) / sizeof *parts;
    for (size_t i = 0; i < count && i < header.e_phnum; i++)
        if (parts[i].p_type == PT_LOAD && parts[i].p_flags & PF_X &&
            mapping->offset >= parts[i].p_offset / PAGE * PAGE &&
            mapping->offset < parts[i].p_offset + parts[i].p_filesz)
            return true;
    return false;
}

void core_memory_visit(const struct core_memory *memory,
                       bool (*visit)(void *context, const struct mapping *mapping), void *context) {
    const struct ranges *segments = &memory->segments, *mappings = &memory->mappings;
    for (size_t s = 0, m = 0; s < segments->count || m < mappings->count;) {
        bool is_file = s == segments->count ||
                       (m < mappings->count && mappings->all[m].start <= segments->all[s].start);
        const struct range *range = is_file ? &mappings->all[m++] : &segments->all[s++];
        if (!is_file && range_at(mappings, range->start)) continue;
        struct mapping mapping = {.start = range->start,
                                  .end = range->end,
                                  .offset = is_file ? range->offset : 0,
                                  .executable =
                                      is_file ? is_executable(memory, range) : range->executable,
                                  .path = is_file                        ? range->file->path
                                          : range->start == memory->vdso ? "[vdso]"
                                                                         : ""};
        if (!visit(context, &mapping)) return;
    }
}

int core_memory_open_file(const struct core_memory *memory, uint64_t address) {
    const struct range *mapping = range_at(&memory->mappings, address);
    if (!mapping) return -1;
    struct mapped_file *file = mapping->file;
    if (descriptor_of(memory, file) >= 0) return fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    if (!file->is_reported)
        say("%s%s %s, so stacks end where they reach it; --root names a folder that has the "
            "process's files",
            text_clean(memory->root), text_clean(file->path), file->problem);
    file->is_reported = true;
    return -1;
}
