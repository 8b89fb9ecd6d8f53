/* Calls that change the address space. They can fault pages in or wait for mmap_lock, so they may
 * lose their P; but others may be waiting for malloc's lock, so they never queue. */
#include "interpose/memory/memory.h"
#include "interpose/call/call.h"
#include "interpose/memory/shared_memory.h"
#include "interpose/memory/stacks.h"

#include <sys/mman.h>

long call_memory(struct thread *t) {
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

/* An exiting thread blocks every signal, and then gives back the pages below its stack pointer. The
 * next thread would only fault them in again. */
long call_madvise(struct thread *t) {
    if (stack_refuses_advice(t)) return -EINVAL;
    const uint64_t *a = arguments_of(t);
    const struct barrow_g *record = &t->g.record;
    bool blocks_all = !(~PEEK(t->signals.mask) & ~UNBLOCKABLE & ~SIGNAL_BIT(SIGNAL_SET_ID) &
                        ~SIGNAL_BIT(SIGNAL_CANCEL));
    if ((int)a[2] == MADV_DONTNEED && blocks_all && a[0] == record->stack_low &&
        a[0] + a[1] <= registers_sp(&record->registers) &&
        registers_sp(&record->registers) < record->stack_high)
        return 0;
    return call_memory(t);
}
