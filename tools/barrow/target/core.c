#include "target/core.h"

#include "base/text.h"
#include "target/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <unistd.h>

const char *core_root;

struct reading {
    struct core *core;
    const char *path; /* cleaned */
    uint64_t size, vdso;
    Elf *elf;
    bool has_mappings;
};

static _Noreturn void fail_damaged(const struct reading *reading, const char *how) {
    fail("%s is a damaged core file: %s", reading->path, how);
}

/* A dump wakes every thread, so a call that was waiting has been interrupted. The kernel's codes
 * for "start it again" run from 512 to 516. */
static bool was_waiting(const struct user_regs_struct *r) {
    uint64_t error = -r->rax;
    return (int64_t)r->orig_rax >= 0 && (error == EINTR || (error >= 512 && error <= 516));
}

/* gcore records whichever signal happened to stop the process. */
static bool dumps_core(int signal) {
    return (signal >= SIGQUIT && signal <= SIGFPE) || signal == SIGSEGV || signal == SIGXCPU ||
           signal == SIGXFSZ || signal == SIGSYS;
}

static void add_thread(struct core *core, const char *note) {
    struct elf_prstatus status;
    struct user_regs_struct r;
    memcpy(&status, note, sizeof status);
    memcpy(&r, status.pr_reg, sizeof r);
    if (core->thread_count == 0 && dumps_core(status.pr_cursig)) core->signal = status.pr_cursig;
    bool waits = was_waiting(&r);
    struct barrow_registers registers = registers_of(&r);
    *APPEND(core->threads, core->thread_count) = (struct core_thread){
        .tid = status.pr_pid,
        .thread_pointer = r.fs_base,
        .call = {.running = !waits,
                 .number = waits ? kernel_call_resumed((long)r.orig_rax, registers.arg) : NO_CALL,
                 .registers = registers}};
}

static void name_process(struct core *core, const char *note) {
    struct elf_prpsinfo info;
    memcpy(&info, note, sizeof info);
    core->pid = info.pr_pid;
    core->name = text_clean(text_format("%.*s", (int)sizeof info.pr_fname, info.pr_fname));
}

static uint64_t word_of(const char *note, size_t index) {
    uint64_t word;
    memcpy(&word, note + index * sizeof word, sizeof word);
    return word;
}

/* A count, the unit of offsets, a start, end and offset for each, and then their paths. */
static void add_mappings(struct reading *reading, const char *note, size_t size) {
    uint64_t count = word_of(note, 0), unit = word_of(note, 1);
    if (count > (size / 8 - 2) / 3) fail_damaged(reading, "its list of mapped files is cut short");
    const char *path = note + 8 * (2 + 3 * count), *end = note + size;
    for (size_t at = 2; at < 2 + 3 * count; at += 3, path += strlen(path) + 1) {
        if (!memchr(path, '\0', (size_t)(end - path)))
            fail_damaged(reading, "its list of mapped files is cut short");
        core_memory_add_mapping(reading->core->memory, word_of(note, at), word_of(note, at + 1),
                                word_of(note, at + 2) * unit, path);
    }
    reading->has_mappings = true;
}

static void read_note(struct reading *reading, uint32_t type, const char *note, size_t size) {
    if (type == NT_PRSTATUS && size >= sizeof(struct elf_prstatus)) add_thread(reading->core, note);
    if (type == NT_PRPSINFO && size >= sizeof(struct elf_prpsinfo))
        name_process(reading->core, note);
    if (type == NT_FILE && size >= 16) add_mappings(reading, note, size);
    for (size_t at = 0; type == NT_AUXV && at + 1 < size / 8; at += 2)
        if (word_of(note, at) == AT_SYSINFO_EHDR) reading->vdso = word_of(note, at + 1);
}

static void read_notes(struct reading *reading, const GElf_Phdr *segment) {
    Elf_Data *data = elf_getdata_rawchunk(reading->elf, (int64_t)segment->p_offset,
                                          segment->p_filesz, ELF_T_NHDR);
    if (!data) fail_damaged(reading, elf_errmsg(-1));
    GElf_Nhdr header;
    for (size_t next = 0, name, note; (next = gelf_getnote(data, next, &header, &name, &note));) {
        const char *bytes = data->d_buf;
        if (header.n_namesz == sizeof "CORE" && !memcmp(bytes + name, "CORE", sizeof "CORE"))
            read_note(reading, header.n_type, bytes + note, header.n_descsz);
    }
}

static void require_part(const struct reading *reading, uint64_t offset, uint64_t size) {
    if (size > 0 && (offset > reading->size || size > reading->size - offset))
        fail("%s is a truncated core file: it ends after %s bytes; check ulimit -c and the disk's "
             "free space, or copy it again",
             reading->path, text_number(reading->size));
}

/* libelf would take a truncated file for a foreign one, or for one with fewer segments. */
static void check_header(const struct reading *reading, int file) {
    Elf64_Ehdr header = {0};
    if (pread(file, &header, sizeof header, 0) < SELFMAG || memcmp(header.e_ident, ELFMAG, SELFMAG))
        fail("%s is %s; if a core is compressed, unpack it first, as coredumpctl dump -o does",
             reading->path, reading->size ? "not a core file" : "empty, and so not a core file");
    require_part(reading, 0, sizeof header);
    bool is_ours = header.e_ident[EI_CLASS] == ELFCLASS64 &&
                   header.e_ident[EI_DATA] == ELFDATA2LSB && header.e_machine == EM_X86_64;
    if (!is_ours) fail("%s is not a core file of an x86-64 process", reading->path);
    if (header.e_type != ET_CORE)
        fail("%s is a program or a library, not a core file; give a pid or a core", reading->path);
    require_part(reading, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    require_part(reading, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
}

static void read_segments(struct reading *reading) {
    size_t count;
    GElf_Phdr segment;
    if (!reading->elf || elf_getphdrnum(reading->elf, &count) != 0)
        fail_damaged(reading, elf_errmsg(-1));
    for (size_t i = 0; i < count; i++) {
        if (!gelf_getphdr(reading->elf, (int)i, &segment)) fail_damaged(reading, elf_errmsg(-1));
        require_part(reading, segment.p_offset, segment.p_filesz);
        if (segment.p_type == PT_LOAD) core_memory_add_segment(reading->core->memory, &segment);
        if (segment.p_type == PT_NOTE && reading->core->thread_count == 0)
            read_notes(reading, &segment);
    }
}

/* Its links stay, since /proc/PID/root is one that leads elsewhere than it says. */
static const char *absolute_root(void) {
    struct stat status;
    if (!core_root) return "";
    if (stat(core_root, &status) != 0 || !S_ISDIR(status.st_mode))
        fail("--root %s is not a folder", core_root);
    return *core_root == '/' ? core_root
                             : formatted("%s/%s", get_current_dir_name() ?: ".", core_root);
}

struct core *core_open(const char *path) {
    struct core *core = allocate(1, sizeof *core);
    struct reading reading = {.core = core, .path = text_clean(path)};
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        fail("%s is not a regular file, as a core file must be", reading.path);
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 || fstat(file, &status) != 0)
        fail("cannot read %s: %s", reading.path, strerror(errno));
    reading.size = (uint64_t)status.st_size;
    check_header(&reading, file);

    elf_version(EV_CURRENT);
    reading.elf = elf_begin(file, ELF_C_READ, NULL);
    core->memory = core_memory_begin(file, absolute_root());
    read_segments(&reading);
    elf_end(reading.elf);
    if (core->thread_count == 0 || !core->name) fail_damaged(&reading, "it describes no process");
    if (!reading.has_mappings)
        say("%s does not list the files that were mapped, so its frames have no names",
            reading.path);
    core_memory_finish(core->memory, reading.vdso);
    for (struct core_thread *thread = core->threads; thread < core->threads + core->thread_count;
         thread++)
        map_insert(&core->by_tid, &thread->tid, sizeof thread->tid)->value = thread;
    return core;
}

const struct core_thread *core_thread_by_tid(const struct core *core, pid_t tid) {
    return map_find(&core->by_tid, &tid, sizeof tid);
}

/* A glibc thread's descriptor has its own address in two places. */
pid_t core_thread_own_tid(const struct core *core, const struct core_thread *thread) {
    if (!thread) return 0;
    uint64_t self = 0, also_self = 0;
    pid_t tid = 0;
    core_memory_read(core->memory, thread->thread_pointer, &self, sizeof self);
    core_memory_read(core->memory, thread->thread_pointer + GLIBC_PTHREAD_SELF, &also_self,
                     sizeof also_self);
    core_memory_read(core->memory, thread->thread_pointer + GLIBC_PTHREAD_TID, &tid, sizeof tid);
    return self == thread->thread_pointer && also_self == self && tid > 0 ? tid : thread->tid;
}

pid_t core_running_tid(const struct core *core, uint64_t thread_pointer) {
    for (size_t i = 0; i < core->thread_count; i++)
        if (core->threads[i].call.running && core->threads[i].thread_pointer == thread_pointer)
            return core->threads[i].tid;
    return 0;
}
