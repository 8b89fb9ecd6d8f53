/* What sysmon does for signals.
 *
 * Every process knows the first thread's id, and may aim a signal at it. That waits with the first
 * M, where no other can see it. So sysmon has that M look now and then, and at the first such
 * signal the first G becomes addressed.
 *
 * The kernel wakes an M that sleeps in the netpoller for every signal, even a fault or a poke, only
 * to find that the signalfd has nothing. That doubles the cost of a signal. So during a storm of
 * those the netpoller leaves the signalfd out, and sysmon asks for the process's signals instead.
 */
#include "interpose/signal/desk.h"
#include "interpose/signal/signal.h"
#include "runtime/core/poke.h"

#define LOOK_EVERY (100 * MILLISECOND)
#define LOOK_AGAIN_IN MILLISECOND
#define STORM_TICK MILLISECOND
#define STORM_PERIOD (10 * MILLISECOND) /* a storm is STORM_UNIT signals on one M in each */

/* A signal for the process may come and go between the first M's look and sysmon's. */
enum { LOOKS_TO_BE_SURE = 3 };

static struct {
    _Atomic uint64_t on_first_m;
    nanos next_look;
    unsigned suspicions;
    bool has_asked;
} watch PER_PROCESS;

static struct {
    _Atomic unsigned units;
    _Atomic bool netpoller_was_of_use;
    nanos period_end;
    bool rages;
} storm PER_PROCESS;

void signals_note_storm(void) { storm.units++; }

void signals_notice(void) {
    if (!PEEK(storm.netpoller_was_of_use)) STORE(storm.netpoller_was_of_use, true);
    signals_collect();
}

static void follow_storm(nanos now) {
    bool rages = storm.rages;
    uint64_t known = process_signals.pending & ~SIGNAL_BIT(SIGCHLD);
    if (rages && (signals_in_kernel() & ~known)) {
        signals_notice();
        rages = false;
    }
    if (now >= storm.period_end) {
        bool is_recent = now < storm.period_end + STORM_PERIOD;
        bool is_wanted = atomic_exchange(&storm.netpoller_was_of_use, false);
        rages = atomic_exchange(&storm.units, 0) && is_recent && !is_wanted;
        storm.period_end = now + STORM_PERIOD;
    }
    if (rages != storm.rages) netpoll_watch_signals(!rages);
    storm.rages = rages;
}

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
    desk_answer();
    follow_storm(now);
    if (now >= watch.next_look) {
        signals_reopen_stand_in();
        look_at_first_m(now);
    }
    return storm.rages ? now + STORM_TICK : watch.has_asked ? watch.next_look : NEVER;
}
