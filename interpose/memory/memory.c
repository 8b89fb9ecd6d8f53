/* Calls that change the address space. They can fault pages in or wait for mmap_lock, so they may
 * lose their P; but others may be waiting for malloc's lock, so they never queue. */
#include "interpose/memory/memory.h"
#include "interpose/call/call.h"
#include "interpose/memory/shared_memory.h"
#include "interpose/memory/stack_age.h"
#include "interpose/memory/stacks.h"

#include <sys/mman.h>

/* Such a call reads no file. It sleeps only while another M changes the address space, and more Ms
 * would make that worse. */
static bool is_brief(long number, const uint64_t a[6]) {
    enum { SMALL = 16 << 20 };
    switch (number) {
    case SYS_mmap:
        return !(a[3] & (MAP_POPULATE | MAP_LOCKED)) && (!(a[3] & MAP_FIXED) || a[1] <= SMALL);
    case SYS_madvise:
        return ((int)a[2] == MADV_DONTNEED || (int)a[2] == MADV_FREE) && a[1] <= SMALL;
    case SYS_mprotect:
    case SYS_munmap: return a[1] <= SMALL;
    default: return false;
    }
}

long call_memory(struct thread *t) {
    if (is_brief(number_of(t), arguments_of(t))) return call_quick(t);
    t->call.committed = true;
    return call_blocking(t, releases(t), number_of(t), arguments_of(t));
}

long call_mmap(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long result;
    if (stack_map(t, &result)) return result;
    result = call_memory(t);
    if (result == -ENOMEM) {
        stacks_trim(true);
        result = call_at_once(SYS_mmap, a);
    }
    if (a[2] & PROT_EXEC && !(a[3] & MAP_ANONYMOUS) && !sys_failed(result)) {
        lock(&code_guard.lock);
        interpose.expect_code((uintptr_t)result);
        unlock(&code_guard.lock);
    }
    if (a[3] & MAP_SHARED)
        shared_memory_changed();
    else if (a[3] & MAP_FIXED)
        shared_memory_unmapped(a[0], a[1]);
    return result;
}

long call_munmap(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (stack_unmap(a[0], a[1])) return 0;
    long result = call_memory(t);
    shared_memory_unmapped(a[0], a[1]);
    return result;
}

long call_mprotect(struct thread *t) {
    long result;
    return stack_protect(t, &result) ? result : call_memory(t);
}

long call_mremap(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    long result = call_memory(t);
    shared_memory_unmapped(a[0], MAX(a[1], 1));
    if (a[3] & MREMAP_FIXED) shared_memory_unmapped(a[4], a[2]);
    return result;
}

/* shmat and shmdt. */
long call_attach_memory(struct thread *t) {
    long result = call_memory(t);
    shared_memory_changed();
    return result;
}

long call_madvise(struct thread *t) {
    if (stack_refuses_advice(t)) return -EINVAL;
    return stack_advice_is_needless(t) ? 0 : call_memory(t);
}
