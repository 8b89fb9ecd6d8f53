/* Reasons to leave the program on kernel threads. */
#include "shim/arch/gate.h"
#include "shim/load/glibc.h"
#include "shim/load/load.h"
#include "shim/load/own_calls.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/stat.h>

static bool has_other_threads(void) {
    struct stat tasks;
    if (sys(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks) == 0) return tasks.st_nlink > 3;
    return sys(SYS_unshare, CLONE_VM) == -EINVAL; /* which does nothing in a lone thread */
}

static bool has_go_note(const char *notes, size_t size) {
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) + 4 <= size;) {
        const Elf64_Nhdr *note = (const void *)(notes + at);
        if (note->n_namesz == 4 && strcmp((const char *)(note + 1), "Go") == 0) return true;
        at += sizeof *note + ROUND_UP((size_t)note->n_namesz, 4) +
              ROUND_UP((size_t)note->n_descsz, 4);
    }
    return false;
}

static const char go[] = "the program has Go's own scheduler";

static int examine_object(struct dl_phdr_info *object, size_t size, void *obstacle) {
    (void)size;
    const char **found = obstacle;
    if (strstr(object->dlpi_name, "/vgpreload_")) *found = "the program runs under valgrind";
    for (const Elf64_Phdr *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_NOTE &&
            has_go_note((const char *)object->dlpi_addr + segment->p_vaddr, segment->p_memsz))
            *found = go;
    return *found != NULL;
}

static bool defines(const char *symbol) {
    if (dlsym(RTLD_DEFAULT, symbol)) return true;
    dlerror();
    return false;
}

const char *obstacle_find_other_runtime(void) {
    const char *found = NULL;
    dl_iterate_phdr(examine_object, (void *)&found);
    if (found) return found;
    if (defines("_cgo_topofstack")) return go;
    return defines("__sanitizer_set_report_path") && defines("__interceptor_pthread_create")
               ? "the program runs under a sanitizer"
               : NULL;
}

/* A shared AddressSanitizer ends the program if another library was loaded before it, lest that one
 * replace malloc. barrow does not. The program's own function, and ASAN_OPTIONS, go before this. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }

const char *obstacle_known(void) {
    return glibc_find_obstacle() ?: own_calls_find_obstacle(!state_settings()->nopatch);
}

static const char *find_in_kernel(void) {
    if (!gate_dispatch_start())
        return "the kernel lacks syscall user dispatch, which came with Linux 5.11";
    gate_dispatch_stop();
    return sys(SYS_epoll_pwait2, -1) == -ENOSYS ? "the kernel lacks epoll_pwait2" : NULL;
}

const char *obstacle_find(void) {
    /* In a fork child, the loader's lock may be held by a thread that only the parent has. */
    static bool has_asked_loader;
    const char *found = has_asked_loader ? NULL : obstacle_find_other_runtime();
    has_asked_loader = true;
    if (found) return found;
    own_calls_survey();
    if ((found = obstacle_known())) return found;
    if (has_other_threads()) return "the process already has other threads";
    return find_in_kernel() ?: gate_find_obstacle();
}
