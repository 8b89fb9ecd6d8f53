#include "interpose/process/thread_cap.h"

#include "runtime/base/log.h"

static struct {
    struct lock lock;          /* so that two creators do not both take the last place */
    _Atomic uint32_t reported; /* the cap that the last line was about */
} capping PER_PROCESS;

/* The first caller alone would often be a library's, such as that of std::thread. */
static void add_callers(struct text *text, const struct thread *creator) {
    uint64_t callers[2] = {0};
    interpose.find_callers(thread_creation().frame, callers, COUNT_OF(callers));
    for (size_t i = 0; i < COUNT_OF(callers) && callers[i]; i++) {
        char site[128];
        struct barrow_registers registers = creator->g.record.registers;
        registers_set_pc(&registers, callers[i]);
        if (i > 0 && is_in_glibc(callers[i])) break;
        interpose.describe_call_site(&registers, site, sizeof site);
        text_add(text, i ? " < %s" : " at %s", site);
    }
}

static COLD void report(const struct thread *creator, uint32_t cap) {
    const struct barrow_g *record = &creator->g.record;
    char buffer[300];
    struct text callers = TEXT_IN(buffer);
    add_callers(&callers, creator);
    log_line("reached BARROW_MAXGS=%u: pthread_create%s, in thread %d \"%.*s\", gets EAGAIN", cap,
             buffer, tid_of(creator), (int)sizeof record->name, record->name);
}

APART struct g *g_create_if_below(struct thread *creator, uint32_t cap) {
    lock(&capping.lock);
    bool has_room = gs_count() < cap;
    struct g *g = has_room ? g_create(0) : NULL;
    unlock(&capping.lock);
    if (has_room) return g;
    COUNT_EVENT(m_self(), REFUSED);
    if (atomic_exchange(&capping.reported, cap) != cap) report(creator, cap);
    return NULL;
}
