/* What sysmon does for signals.
 *
 * Every process knows the first thread's id, and may aim a signal at it. That waits with the first
 * M, where no other can see it. So sysmon has that M look now and then, and at the first such
 * signal the first G becomes addressed. */
#include "interpose/signal/signal.h"
#include "runtime/core/poke.h"

#define LOOK_EVERY (100 * MILLISECOND)
#define LOOK_AGAIN_IN MILLISECOND

/* A signal for the process may come and go between the first M's look and sysmon's. */
enum { LOOKS_TO_BE_SURE = 3 };

static struct {
    _Atomic uint64_t on_first_m;
    nanos next_look;
    unsigned suspicions;
    bool has_asked;
} watch PER_PROCESS;

void signals_note_pending_on_first_m(void) { watch.on_first_m = signals_in_kernel(); }

static void look_at_first_m(nanos now) {
    const struct thread *first = thread_of(gs.first);
    uint64_t wanted = (signals_handled & ~ALWAYS_OPEN & ~GLIBCS_OWN) |
                      (first ? PEEK(first->signals.awaited) | process_signals.by_file : 0);
    watch.next_look = now + LOOK_EVERY;
    if (!first || !wanted || first->signals.is_addressed || ms.first->current) return;
    if (watch.has_asked) {
        uint64_t seen = atomic_exchange(&watch.on_first_m, 0);
        watch.suspicions = seen && (seen & ~signals_in_kernel()) ? watch.suspicions + 1 : 0;
        watch.has_asked = false;
        if (watch.suspicions == LOOKS_TO_BE_SURE) thread_address(runtime.pid);
        if (watch.suspicions % LOOKS_TO_BE_SURE == 0) return;
    }
    watch.has_asked = true;
    watch.next_look = now + LOOK_AGAIN_IN;
    poke_preempt(ms.first);
}

nanos signals_tend(nanos now) {
    if (now >= watch.next_look) {
        signals_reopen_stand_in();
        look_at_first_m(now);
    }
    return watch.has_asked ? watch.next_look : NEVER;
}
