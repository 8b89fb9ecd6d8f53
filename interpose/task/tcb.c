#include "interpose/task/tcb.h"

/* Of the word that exit clears. Until glibc 2.42 that is the tid itself. */
static _Atomic ptrdiff_t join_offset PER_PROCESS;

/* Only a kernel built for checkpointing has told where the first thread's word is. */
static void learn_join_offset(struct thread *t, const struct clone_args *request) {
    STORE(join_offset, (ptrdiff_t)(request->child_tid - request->tls));
    if (&t->g == gs.first && !t->tid_word)
        t->tid_word = cpu_thread_pointer() + (uintptr_t)PEEK(join_offset);
}

void tcb_note_clone(struct thread *t, struct clone_args *request, uintptr_t stack) {
    uint64_t wanted = CLONE_SETTLS | CLONE_CHILD_CLEARTID;
    if ((request->flags & wanted) != wanted || !thread_creation().start_routine) return;
    if (!PEEK(join_offset)) learn_join_offset(t, request);
    struct address_range block;
    if (request->stack_size || !interpose.glibc.stack_offset ||
        !copy_in(&block, request->tls + (uintptr_t)interpose.glibc.stack_offset, sizeof block) ||
        !range_has(block, stack) || !range_has(block, request->tls))
        return;
    request->stack = block.start;
    request->stack_size = stack - block.start;
}

static bool is_word_of(long tid, uintptr_t word) {
    struct thread *t = thread_of(g_lock((int)tid));
    if (!t) return false;
    bool found = t->tid_word == word;
    thread_unlock(t);
    return found;
}

bool tcb_is_join_word(uintptr_t word, uint32_t value) {
    ptrdiff_t offset = PEEK(join_offset), to_tid = interpose.glibc.tid_offset - offset;
    long tid = offset && to_tid ? program_load(word + (uintptr_t)to_tid) : value;
    return tid > 0 && is_word_of(tid, word);
}

void tcb_set_tid(int tid) {
    copy_out(cpu_thread_pointer() + (uintptr_t)interpose.glibc.tid_offset, &tid, sizeof tid);
}
