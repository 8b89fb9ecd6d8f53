#include "interpose/signal/desk.h"

#include "interpose/signal/signal.h"
#include "runtime/base/pool.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

enum { PLACES = 64, REMEMBERED = 64, MOST_ASKINGS = 100, MOST_KNOCKS = 500 };

/* The addresses are the parent's. */
struct answer {
    int tid, kernel_tid;
    bool has_arrived; /* on that M */
    uintptr_t g, m;
};

/* A child can write to all of this, so the parent trusts none of it. */
struct desk {
    int pid, sysmon_tid;
    _Atomic bool has_questions;
    struct place {
        _Atomic int asked; /* the tid, or 0 if the place is free */
        _Atomic uint32_t is_answered;
        struct answer answer;
    } places[PLACES];
};
static_assert(sizeof(struct desk) <= PAGE, "it is one page");

static struct desk *_Atomic own PER_PROCESS;

static struct {
    struct desk *desk;
    struct answer known[REMEMBERED];
    _Atomic unsigned count;
} parent;

void desk_open(void) {
    if (own || gs_started() == 1) return;
    long page = pages_map_as(PAGE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (sys_failed(page)) return;
    struct desk *desk = (struct desk *)page, *none = NULL;
    *desk = (struct desk){.pid = runtime.pid, .sysmon_tid = ms.sysmon->tid};
    if (!atomic_compare_exchange_strong(&own, &none, desk)) pages_unmap(desk, PAGE);
}

static struct answer answer_for(int tid) {
    struct answer answer = {.tid = tid, .kernel_tid = tid, .has_arrived = true};
    const struct g *g = tid >= G_TID_FIRST && thread_address(tid) > 0 ? g_lock(tid) : NULL;
    if (!g) return answer;
    const struct m *m = g->locked_m;
    if (m) answer = (struct answer){tid, m->tid, g->m == m, (uintptr_t)g, (uintptr_t)m};
    g_unlock(g);
    return answer;
}

void desk_answer(void) {
    struct desk *desk = own;
    if (!desk || !PEEK(desk->has_questions) || !atomic_exchange(&desk->has_questions, false))
        return;
    for (struct place *place = desk->places; place < desk->places + PLACES; place++) {
        int tid = place->is_answered ? 0 : place->asked;
        if (tid <= 0) continue;
        place->answer = answer_for(tid);
        place->is_answered = true;
        sys(SYS_futex, &place->is_answered, FUTEX_WAKE, 1);
    }
}

void desk_inherit(void) {
    parent.desk = own;
    parent.count = 0;
}

static bool ask(struct desk *desk, int tid, struct answer *answer) {
    struct place *place = desk->places;
    for (int none = 0; !atomic_compare_exchange_strong(&place->asked, &none, tid); none = 0)
        if (++place == desk->places + PLACES) return false;
    siginfo_t knock = {.si_signo = SYSMON_SIGNAL, .si_code = SI_QUEUE, .si_errno = DESK_KNOCK};
    struct timespec patience = timespec_of(10 * MILLISECOND);
    for (int knocks = 0; !place->is_answered; knocks++) {
        desk->has_questions = true;
        /* The place stays taken, since an answer may still come. */
        if (knocks == MOST_KNOCKS ||
            sys(SYS_rt_tgsigqueueinfo, desk->pid, desk->sysmon_tid, SYSMON_SIGNAL, &knock) < 0)
            return false;
        sys(SYS_futex, &place->is_answered, FUTEX_WAIT, false, &patience);
    }
    *answer = place->answer;
    place->asked = -1; /* it is still taken, and asks nothing */
    place->is_answered = false;
    place->asked = 0;
    return true;
}

static const struct answer *recall(int tid) {
    for (unsigned i = 0; i < MIN(parent.count, REMEMBERED); i++)
        if (parent.known[i].tid == tid || parent.known[i].kernel_tid == tid)
            return &parent.known[i];
    return NULL;
}

/* Once the parent has gone, its ids may be a stranger's. */
int desk_kernel_tid(int tid) {
    if (tid < G_TID_FIRST || !parent.desk) return tid;
    const struct answer *known = recall(tid);
    if (known) return known->kernel_tid;
    struct answer answer = {0};
    for (int askings = 0; !answer.has_arrived && askings < MOST_ASKINGS; askings++) {
        if (askings) clock_pause(MILLISECOND);
        if (sys(SYS_getppid) != parent.desk->pid || !ask(parent.desk, tid, &answer)) return tid;
    }
    if (answer.g) parent.known[parent.count++ % REMEMBERED] = answer;
    return answer.kernel_tid;
}

int desk_program_tid(int kernel_tid) {
    const struct answer *known = kernel_tid > 0 ? recall(kernel_tid) : NULL;
    return known ? known->tid : kernel_tid;
}

static bool peek(int kernel_tid, uintptr_t address, void *words, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(long))
        if (sys(SYS_ptrace, PTRACE_PEEKDATA, kernel_tid, address + at, (char *)words + at) < 0)
            return false;
    return true;
}

void desk_show_registers(int tid, void *user_registers) {
    const struct answer *known = tid >= G_TID_FIRST ? recall(tid) : NULL;
    uint8_t in_program[sizeof(long)] = {0};
    struct barrow_registers registers = {0};
    if (known &&
        peek(known->kernel_tid, known->m + offsetof(struct m, in_program), in_program,
             sizeof in_program) &&
        !in_program[0] && peek(known->kernel_tid, known->g, &registers, sizeof registers))
        registers_to_tracer(user_registers, &registers);
}
