#include "doctor/image.h"

#include "base/text.h"
#include "launch/preload.h"
#include "target/proc.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define GLIBC_VERSION_MARK "GLIBC_2."

enum { OLDEST_GLIBC = 28 };

/* What the sections of one file show. */
struct contents {
    bool is_elf, is_x86_64, has_go, has_sanitizer;
    long newest_glibc; /* the 36 of GLIBC_2.36, whether it defines that version or needs it */
};

static void read_dynamic_names(const Elf_Data *names, struct contents *contents) {
    const char *start = names->d_buf, *end = start + names->d_size;
    if (!start || !names->d_size || end[-1]) return;
    for (const char *name = start; name < end; name += strlen(name) + 1) {
        contents->has_sanitizer |= !strcmp(name, "__interceptor_pthread_create");
        if (!text_starts_with(name, GLIBC_VERSION_MARK)) continue;
        long version = strtol(name + strlen(GLIBC_VERSION_MARK), NULL, 10);
        if (version > contents->newest_glibc) contents->newest_glibc = version;
    }
}

/* Closes the file. */
static struct contents contents_of(int file) {
    struct contents contents = {0};
    GElf_Ehdr header;
    size_t names;
    elf_version(EV_CURRENT);
    Elf *elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ, NULL);
    contents.is_elf = elf && gelf_getehdr(elf, &header) && elf_getshdrstrndx(elf, &names) == 0;
    contents.is_x86_64 =
        contents.is_elf && header.e_machine == EM_X86_64 && gelf_getclass(elf) == ELFCLASS64;
    for (Elf_Scn *section = NULL; contents.is_elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr about;
        const char *name =
            gelf_getshdr(section, &about) ? elf_strptr(elf, names, about.sh_name) : 0;
        contents.has_go |= name && (!strcmp(name, ".go.buildinfo") || !strcmp(name, ".gopclntab"));
        Elf_Data *data = name && !strcmp(name, ".dynstr") ? elf_getdata(section, NULL) : NULL;
        if (data) read_dynamic_names(data, &contents);
    }
    elf_end(elf);
    if (file >= 0) close(file);
    return contents;
}

struct libraries {
    const char *libc, *checker;
    bool has_musl;
};

static bool note_library(void *context, const struct mapping *mapping) {
    static const char *const checkers[] = {"libasan.so", "libtsan.so", "liblsan.so", "libclang_rt.",
                                           "vgpreload_"};
    struct libraries *libraries = context;
    const char *name = text_basename(mapping->path);
    /* After an upgrade, the file that has taken its place is what a restart would load. */
    const char *deleted = strstr(mapping->path, " (deleted)");
    if (text_starts_with(name, "libc.so.6") || text_starts_with(name, "libc-2."))
        libraries->libc =
            text_format("%.*s", deleted ? (int)(deleted - mapping->path) : PATH_MAX, mapping->path);
    libraries->has_musl |= text_starts_with(name, "ld-musl");
    for (size_t i = 0; i < COUNT_OF(checkers); i++)
        if (text_starts_with(name, checkers[i])) libraries->checker = text_clean(name);
    return true;
}

static struct libraries libraries_of(const struct process *process) {
    struct libraries libraries = {0};
    process_visit_maps(process, note_library, &libraries);
    return libraries;
}

static bool is_in_secure_mode(const struct process *process) {
    uint64_t pairs[128][2] = {{0}};
    proc_read(process->live_tid, "auxv", (char *)pairs, sizeof pairs);
    for (size_t i = 0; i < COUNT_OF(pairs) && pairs[i][0] != AT_NULL; i++)
        if (pairs[i][0] == AT_SECURE) return pairs[i][1];
    return false;
}

struct result image_check_program(const struct process *process) {
    char path[PATH_MAX] = "";
    proc_read_link(process->live_tid, "exe", path, sizeof path);
    const char *name = text_shortened(text_clean(path), 48), *fault = NULL, *remedy = NULL;
    const char *checker = libraries_of(process).checker;
    struct contents program = contents_of(proc_open(process->live_tid, "exe", O_RDONLY));
    if (program.is_elf && !program.is_x86_64) {
        fault = "is not an x86-64 program";
        remedy = "Rebuild it as one.";
    } else if (program.has_go) {
        fault = "has Go's own scheduler";
        remedy = "It needs no other.";
    } else if (program.has_sanitizer || checker) {
        fault = text_format("runs under %s", checker ?: "a sanitizer");
        remedy = "Try a plain build of it.";
    } else if (is_in_secure_mode(process)) {
        fault = "gained rights as it started, so the loader ignores LD_PRELOAD";
        remedy = "Start it with those rights already, as AmbientCapabilities does.";
    }
    if (!fault) return (struct result){OUTCOME_OK, name, NULL};
    return (struct result){OUTCOME_FAILED, text_format("%s %s", name, fault), remedy};
}

/* A path in the maps of a process that has changed its root begins outside that root. */
static struct contents contents_in(const struct process *process, const char *path) {
    int file = proc_open(process->live_tid, text_format("root%s", path), O_RDONLY | O_NONBLOCK);
    return contents_of(file >= 0 ? file : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

struct result image_check_libc(const struct process *process) {
    struct libraries libraries = libraries_of(process);
    if (!libraries.libc)
        return (struct result){OUTCOME_FAILED,
                               libraries.has_musl ? "musl" : "none: it is statically linked",
                               "Link it dynamically with glibc."};
    long has = contents_in(process, libraries.libc).newest_glibc;
    const char *library = preload_find_library();
    long needed = library ? contents_of(open(library, O_RDONLY | O_CLOEXEC)).newest_glibc : 0;
    if (!has)
        return (struct result){OUTCOME_UNKNOWN,
                               text_format("%s cannot be read", text_clean(libraries.libc)),
                               "Restart the process if its libc has been replaced."};
    /* A release that added no function has no version of its own. */
    const char *detail = text_format("glibc with the functions of 2.%ld", has);
    if (has < OLDEST_GLIBC)
        return (struct result){OUTCOME_FAILED, detail, "Use an image with glibc 2.28 or later."};
    if (has < needed)
        return (struct result){OUTCOME_FAILED,
                               text_format("%s, but this libbarrow.so needs 2.%ld", detail, needed),
                               "Use barrow's tarball, or build barrow on that system."};
    return (struct result){OUTCOME_OK, detail, NULL};
}
