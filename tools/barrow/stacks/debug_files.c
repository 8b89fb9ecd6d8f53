#include "stacks/debug_files.h"

#include "target/core.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The file may have been replaced since it was mapped. map_files has the original, but only for
 * root; exe has the program's. */
static int open_module(const struct process *process, const struct module *module,
                       const char *path) {
    if (process->core)
        return module->path[0] == '/' ? core_memory_open_file(process->core->memory, module->start)
                                      : -1;
    char name[64], program[PATH_MAX];
    snprintf(name, sizeof name, "map_files/%" PRIx64 "-%" PRIx64, module->start, module->first_end);
    int file = proc_open(process->live_tid, name, O_RDONLY | O_NONBLOCK);
    if (file >= 0) return file;
    proc_read_link(process->live_tid, "exe", program, sizeof program);
    if (!strcmp(program, module->path)) return proc_open(process->live_tid, "exe", O_RDONLY);
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* libdw looks beside the module, in .debug there, and under each absolute folder by build id and by
 * path. It checks the build id or the checksum of what it finds. */
static Dwfl *begin_session(const char *root) {
    struct {
        Dwfl_Callbacks callbacks;
        char *folders;
    } *search = allocate(1, sizeof *search);
    search->folders = formatted(":.debug:%s/usr/lib/debug:/usr/lib/debug", root);
    search->callbacks.find_debuginfo = dwfl_standard_find_debuginfo;
    search->callbacks.debuginfo_path = &search->folders;
    /* With this set, libdw would ask a server for what it cannot find here. */
    unsetenv("DEBUGINFOD_URLS");
    return dwfl_begin(&search->callbacks);
}

/* After a plain chroot, the kernel gives us paths from above the process's root. */
static const char *path_within_root(const struct process *process, const char *path) {
    char root[PATH_MAX];
    proc_read_link(process->live_tid, "root", root, sizeof root);
    size_t length = strlen(root);
    return length > 1 && !strncmp(path, root, length) && path[length] == '/' ? path + length : path;
}

static Dwfl_Module *load_module(const struct process *process, const struct module *module) {
    if (module_is_off_limits(module)) {
        say("%s is on %s, which may be hung, so stacks end where they reach it", module->name,
            module->mount->name);
        return NULL;
    }
    const char *root = process->core ? core_memory_root(process->core->memory)
                                     : formatted("/proc/%d/root", process->live_tid);
    char *path = formatted("%s%s", root, path_within_root(process, module->path));
    int file = open_module(process, module, path);
    if (file < 0) return NULL;
    Dwfl *session = begin_session(root);
    Dwfl_Module *loaded = dwfl_report_elf(session, module->name, path, file, module->bias, true);
    dwfl_report_end(session, NULL, NULL);
    if (!loaded) close(file);
    return loaded;
}

Dwfl_Module *debug_file_of(const struct modules *modules, const struct module *module) {
    static struct map loaded;
    if (!module) return NULL;
    size_t before = loaded.count;
    struct map_entry *entry = map_insert(&loaded, &module->start, sizeof module->start);
    if (loaded.count > before) entry->value = load_module(modules->process, module);
    return entry->value;
}
