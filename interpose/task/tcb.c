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
    if ((request->flags & wanted) != wanted) return;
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

static _Atomic bool some_tid_was_shown PER_PROCESS;

struct search {
    const struct thread *caller;
    uintptr_t addressee;
    int shown_tid, best_tid, best_rank;
};

/* pthread_kill and pthread_cancel still have the pthread_t in a register. */
static bool is_in_register(const struct thread *t, uint64_t value) {
    uint64_t words[sizeof t->g.record.registers / sizeof(uint64_t)];
    memcpy(words, &t->g.record.registers, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i] == value) return true;
    return false;
}

static bool rank_candidate(struct g *g, void *argument) {
    struct search *search = argument;
    int shown_tid = thread_of(g)->shown_tid;
    if (!shown_tid) return false;
    bool is_named = g != &search->caller->g && is_in_register(search->caller, g->record.fs_base);
    int rank = 4 * (g->record.fs_base == search->addressee) + 2 * is_named +
               (shown_tid == search->shown_tid);
    if (rank > search->best_rank) {
        search->best_rank = rank;
        search->best_tid = g->record.tid;
    }
    return false;
}

int tcb_tid_meant(struct thread *t, int tid) {
    uintptr_t site = registers_pc(registers_of(t));
    if (tid >= G_TID_FIRST || tid == runtime.pid || !some_tid_was_shown || !is_in_glibc(site) ||
        range_has(interpose.glibc.syscall_function, site))
        return tid;
    struct search search = {t, thread_creation().addressee, tid, tid, 0};
    gs_visit(rank_candidate, &search);
    return search.best_tid;
}

void tcb_set_tid(int tid) {
    struct thread *t = thread_of(m_self()->current);
    if (tid != tid_of(t)) {
        if (!PEEK(some_tid_was_shown)) some_tid_was_shown = true;
        t->shown_tid = tid;
    }
    copy_out(cpu_thread_pointer() + (uintptr_t)interpose.glibc.tid_offset, &tid, sizeof tid);
}
