/* Deadlocks and convoys. A thread waits for at most one other, so following owners finds every
 * cycle. */
#include "report/findings.h"

#include "base/text.h"
#include "report/describe.h"

#include <stdlib.h>

#define SETTLING_TIME (100 * MILLISECOND)

enum { LEAST_CONVOY = 4 };

static const struct thread *awaited_for_ever(const struct snapshot *snapshot,
                                             const struct thread *thread) {
    return thread->futex.timed ? NULL : snapshot_find(snapshot, thread->futex.owner);
}

/* Threads were read at different instants, so a busy lock can look like a cycle. A true one is
 * still there later, and none of its threads has woken since. */
static bool cycle_lasts(struct snapshot *snapshot, const struct thread *start) {
    const struct thread *thread = start;
    if (start->waited < SETTLING_TIME) sleep_until(monotonic_now() + SETTLING_TIME);
    do {
        struct thread now;
        if (!snapshot_look_again(snapshot, thread, &now) ||
            now.futex.owner != thread->futex.owner || now.futex.address != thread->futex.address ||
            (now.waited != UNKNOWN_TIME && now.waited < SETTLING_TIME / 2))
            return false;
    } while ((thread = awaited_for_ever(snapshot, thread)) != start);
    return true;
}

static void add_cycle(struct snapshot *snapshot, const struct thread *start,
                      struct findings *findings) {
    struct finding *finding = finding_add(findings, "deadlock", 0, NULL,
                                          "A deadlock never ends by itself. Restart the process, "
                                          "and take these locks in one order everywhere.");
    const struct thread *thread = start;
    do {
        const struct thread *owner = awaited_for_ever(snapshot, thread);
        const char *role = text_format("%s waits for %s", describe_thread(snapshot, thread),
                                       describe_target(snapshot, thread));
        if (thread->futex.is_lock) role = text_format("%s, held by %d", role, owner->tid);
        finding_add_witness(finding, role, thread);
        finding->count++;
        thread = owner;
    } while (thread != start);
    finding->text = finding->count == 1
                        ? "Deadlock: a thread waits for a lock that it holds."
                        : text_format("Deadlock: %s wait for each other in a cycle.",
                                      describe_count(snapshot, finding->count));
}

void find_deadlocks(struct snapshot *snapshot, struct findings *findings) {
    size_t *reached_in = allocate(snapshot->count, sizeof *reached_in);
    for (size_t walk = 1; walk <= snapshot->count; walk++) {
        const struct thread *thread = &snapshot->threads[walk - 1];
        for (; thread && !reached_in[thread - snapshot->threads];
             thread = awaited_for_ever(snapshot, thread))
            reached_in[thread - snapshot->threads] = walk;
        if (thread && reached_in[thread - snapshot->threads] == walk &&
            cycle_lasts(snapshot, thread))
            add_cycle(snapshot, thread, findings);
    }
    free(reached_in);
}

static bool by_lock(const struct thread *thread, struct group_key *key) {
    key->parts[0] = thread->futex.address;
    return thread->futex.is_lock;
}

static const char *describe_holder(const struct snapshot *snapshot, const struct thread *holder) {
    const char *who = describe_thread(snapshot, holder),
               *target = describe_target(snapshot, holder);
    if (holder->state == THREAD_RUNNING || holder->state == THREAD_RUNNABLE)
        return text_format("held by %s, which is %s", who, holder->wait);
    return text_format("held by %s, which is in %s%s%s", who, describe_call(holder),
                       target ? " on " : "", target ?: "");
}

static bool is_abandoned(struct snapshot *snapshot, const struct thread *waiter) {
    struct thread now;
    return waiter->futex.owner && !snapshot_find(snapshot, waiter->futex.owner) &&
           waiter->waited > SETTLING_TIME && snapshot_look_again(snapshot, waiter, &now) &&
           now.futex.owner == waiter->futex.owner;
}

void find_convoys(struct snapshot *snapshot, struct findings *findings) {
    struct groups locks = groups_of(snapshot, by_lock);
    for (struct group *lock = locks.all; lock < locks.all + locks.count; lock++) {
        const struct thread *waiter = lock->example;
        const struct thread *holder = snapshot_find(snapshot, waiter->futex.owner);
        bool abandoned = is_abandoned(snapshot, waiter);
        if (!abandoned && lock->count < LEAST_CONVOY) continue;
        const char *queue = text_format("%s behind %s", describe_count(snapshot, lock->count),
                                        describe_target(snapshot, waiter));
        if (waiter->waited >= 0)
            queue = text_format("%s, for up to %s", queue, text_duration(waiter->waited));
        struct finding *finding =
            abandoned
                ? finding_add(findings, "abandoned_lock", lock->count,
                              text_format("Abandoned lock: %s. Its holder, %d, has exited or is in "
                                          "another process.",
                                          queue, waiter->futex.owner),
                              "Unlock on every path out of a thread, or use a robust mutex.")
                : finding_add(
                      findings, "convoy", lock->count, text_format("Lock convoy: %s.", queue),
                      "Move slow work, above all I/O, out from under the lock, or split the lock.");
        if (holder && holder->futex.address != waiter->futex.address)
            finding_add_witness(finding, describe_holder(snapshot, holder), holder);
        finding_add_witness(finding, "waiting", waiter);
    }
}
