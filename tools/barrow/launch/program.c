#include "launch/program.h"

#include "base/text.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MOST_INTERPRETERS = 4, SCRIPT_LINE = 256 }; /* the kernel's limits */

static bool is_program(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static const char *find_on_path(const char *command) {
    if (strchr(command, '/')) return command;
    char *folders = formatted("%s", getenv("PATH") ?: "/bin:/usr/bin");
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        const char *path = formatted("%s/%s", *folder ? folder : ".", command);
        if (is_program(path)) return path;
    }
    return NULL;
}

static const char *gained_privilege(const char *path) {
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) != 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
        (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID))
        return NULL;
    if (file.st_mode & S_ISUID && file.st_uid != getuid()) return "is setuid";
    if (file.st_mode & S_ISGID && file.st_gid != getgid()) return "is setgid";
    return getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0
               ? "has file capabilities"
               : NULL;
}

static struct obstacle obstacle_in_elf(const char *path, int file, Elf *elf) {
    GElf_Ehdr header;
    GElf_Phdr segment;
    char loader[256] = "";
    if (!gelf_getehdr(elf, &header)) return (struct obstacle){0};
    if (header.e_machine != EM_X86_64 || gelf_getclass(elf) != ELFCLASS64)
        return (struct obstacle){
            text_format("%s is not an x86-64 program; rebuild it as one", path), true};
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP &&
            pread(file, loader, sizeof loader - 1, (off_t)segment.p_offset) < 0)
            return (struct obstacle){0};
    if (!*loader && !text_starts_with(text_basename(path), "ld-linux"))
        return (struct obstacle){
            text_format("%s is statically linked, so nothing can be preloaded; link it dynamically",
                        path),
            false};
    if (strstr(loader, "ld-musl"))
        return (struct obstacle){text_format("%s uses musl; link it with glibc", path), true};
    return (struct obstacle){0};
}

bool program_exists(const char *command) {
    const char *path = find_on_path(command);
    return path && is_program(path);
}

struct obstacle program_obstacle(const char *command) {
    struct obstacle obstacle = {0};
    const char *path = find_on_path(command);
    elf_version(EV_CURRENT);
    for (int depth = 0; path && is_program(path) && depth <= MOST_INTERPRETERS; depth++) {
        char line[SCRIPT_LINE] = "";
        int file = open(path, O_RDONLY | O_CLOEXEC);
        if (read(file, line, sizeof line - 1) > 2 && text_starts_with(line, "#!")) {
            const char *start = line + 2 + strspn(line + 2, " \t");
            path = formatted("%.*s", (int)strcspn(start, " \t\n"), start);
            close(file);
            continue;
        }
        const char *privilege = gained_privilege(path);
        Elf *elf = elf_begin(file, ELF_C_READ, NULL);
        if (privilege)
            obstacle.text = text_format(
                "%s %s, so the loader ignores LD_PRELOAD; start it with those rights already", path,
                privilege);
        else if (elf)
            obstacle = obstacle_in_elf(path, file, elf);
        elf_end(elf);
        close(file);
        break;
    }
    return obstacle;
}
