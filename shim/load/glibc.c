#include "shim/load/glibc.h"

#include "interpose/signal/signal.h"
#include "runtime/base/text.h"
#include "shim/arch/glibc.h"
#include "shim/code/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/rseq.h>
#include <pthread.h>

enum {
    OLDEST = 28,
    /* In these, the futex wait with a bit set is one small function that is never inlined. */
    FIRST_WITH_SMALL_WAIT = 34,
    LAST_WITH_SMALL_WAIT = 43,
    DESCRIPTOR_LEAST_SIZE = 2048,
    SYSCALL_FUNCTION_SIZE = 48,
    RSEQ_LEAST_SIZE = 32,
};

/* musl has neither. */
extern const char *libc_version(void) __asm__("gnu_get_libc_version") __attribute__((weak));
extern void *initial_stack __asm__("__libc_stack_end") __attribute__((weak));

static struct {
    const ptrdiff_t *offset;
    const unsigned *size;
    bool is_stopped;
    bool is_used, was_turned_off; /* a fork child knows these without asking the loader */
} sequence;

unsigned glibc_minor_version(void) {
    const char *version = libc_version ? libc_version() : "";
    uint64_t minor = 0;
    if (text_skip(&version, "2.")) text_take_number(&version, 10, &minor);
    return (unsigned)minor;
}

const char *glibc_find_obstacle(void) {
    return glibc_minor_version() < OLDEST ? "the C library is not glibc 2.28 or later" : NULL;
}

static int owner_of_a_locked_mutex(void) {
    pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    if (pthread_mutex_trylock(&mutex) != 0) return 0;
    int owner = mutex.__data.__owner;
    pthread_mutex_unlock(&mutex);
    return owner;
}

static ptrdiff_t find_tid_offset(void) {
    volatile int *words = (int *)cpu_thread_pointer();
    int tid = owner_of_a_locked_mutex();
    for (size_t i = 0; tid && i < DESCRIPTOR_LEAST_SIZE / sizeof *words; i++) {
        if (words[i] != tid) continue;
        words[i] = tid + 1;
        bool is_followed = owner_of_a_locked_mutex() == tid + 1;
        words[i] = tid;
        if (is_followed) return (ptrdiff_t)(i * sizeof *words);
    }
    return 0;
}

/* The first thread's stack is recorded as reaching from zero to where it ends. */
static ptrdiff_t find_stack_offset(void) {
    void *const *words = (void **)cpu_thread_pointer();
    for (size_t i = 1; i < DESCRIPTOR_LEAST_SIZE / sizeof *words; i++)
        if (!words[i - 1] && words[i] == initial_stack) return (ptrdiff_t)((i - 1) * sizeof *words);
    return 0;
}

/* Making a priority-inheritance mutex takes a system call that a sandbox might kill for. */
static bool mutex_kinds_are_known(void) {
    pthread_mutexattr_t attributes;
    pthread_mutex_t mutex;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    if (pthread_mutex_init(&mutex, &attributes) != 0) return false;
    int bits = MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY | MUTEX_SHARED;
    if ((mutex.__data.__kind & bits) != MUTEX_SHARED) return false;
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    return pthread_mutex_init(&mutex, &attributes) == ENOTSUP ||
           (mutex.__data.__kind & bits) == (MUTEX_ROBUST | MUTEX_SHARED);
}

static void *find_in(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *address = handle ? dlsym(handle, name) : NULL;
    if (!address) dlerror(); /* the program must not find it */
    return address;
}

static const char *learn(struct glibc_facts *facts) {
    unsigned version = glibc_minor_version();
    void *syscall_function = find_in("libc.so.6", "syscall");
    *facts = (struct glibc_facts){
        .libc = loader_range_of(syscall_function),
        .libpthread = loader_range_of(find_in("libpthread.so.0", "pthread_create")),
        .syscall_function = {(uintptr_t)syscall_function, SYSCALL_FUNCTION_SIZE},
        .tid_offset = find_tid_offset(),
        .stack_offset = find_stack_offset(),
        .wait_spares_vectors = version >= FIRST_WITH_SMALL_WAIT && version <= LAST_WITH_SMALL_WAIT};
    /* Without these, glibc registers no sequence. */
    sequence.offset = find_in("libc.so.6", "__rseq_offset");
    sequence.size = find_in("libc.so.6", "__rseq_size");
    if (!facts->libc.size) return "glibc's code was not found";
    if (!facts->tid_offset) return "this glibc keeps a thread's id where barrow cannot find it";
    if (!mutex_kinds_are_known()) return "this glibc marks shared mutexes in an unknown way";
    return SIGRTMIN > SIGNAL_SET_ID ? NULL : "this glibc reserves other signals than 32 and 33";
}

const char *glibc_learn(struct glibc_facts *facts) {
    static struct glibc_facts learned;
    const char *failure = learned.libc.size ? NULL : learn(&learned);
    *facts = learned;
    return failure;
}

static struct rseq *sequence_area(void) {
    return (struct rseq *)(cpu_thread_pointer() + (uintptr_t)*sequence.offset);
}

static bool sequence_change(int flags) {
    return sys(SYS_rseq, sequence_area(), MAX(*sequence.size, RSEQ_LEAST_SIZE), flags,
               RSEQ_SIGNATURE) == 0;
}

/* Code that reads glibc's area finds it by this name. The loader defines it. */
static int names_sequence(struct dl_phdr_info *object, size_t size, void *facts) {
    (void)size;
    static const char name[] = "__rseq_offset";
    const struct glibc_facts *glibc = facts;
    const char *strings = NULL;
    size_t length = 0;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        uintptr_t address = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC || range_has(glibc->libc, address)) continue;
        for (const ElfW(Dyn) *entry = (void *)address; entry->d_tag; entry++) {
            if (entry->d_tag == DT_STRTAB) strings = (const char *)entry->d_un.d_ptr;
            if (entry->d_tag == DT_STRSZ) length = entry->d_un.d_val;
        }
    }
    if ((uintptr_t)strings < object->dlpi_addr) strings += object->dlpi_addr;
    bool is_loader = range_has(loader_range_of(sequence.offset), (uintptr_t)strings);
    return length && !is_loader && memmem(strings, length, name, sizeof name);
}

bool glibc_rseq_stop(struct interpose_options *options) {
    sequence.is_stopped = false;
    if (!sequence.offset || !sequence.size || !*sequence.size) return true;
    options->rseq_is_glibcs = (int)sequence_area()->cpu_id < 0 && sequence.was_turned_off;
    if ((int)sequence_area()->cpu_id < 0) return true;
    if (!sequence_change(RSEQ_FLAG_UNREGISTER)) return false;
    sequence.is_used = sequence.is_used || dl_iterate_phdr(names_sequence, &options->glibc);
    if (sequence.is_used) {
        options->first_rseq =
            (struct rseq_registration){(uintptr_t)sequence_area(),
                                       MAX(*sequence.size, RSEQ_LEAST_SIZE), RSEQ_SIGNATURE, false};
    } else {
        sequence_area()->cpu_id = (uint32_t)RSEQ_CPU_ID_REGISTRATION_FAILED;
        options->rseq_is_glibcs = sequence.was_turned_off = true;
    }
    return sequence.is_stopped = true;
}

void glibc_rseq_restore(void) {
    if (sequence.is_stopped) sequence_change(0);
}

bool glibc_jumps_are_readable(void) {
    jmp_buf place;
    if (_setjmp(place)) return false;
    return (uintptr_t)__builtin_frame_address(0) - jump_stack_pointer(place) < PAGE;
}
