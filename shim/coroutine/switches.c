/* Follows every way in which a program changes stacks through libc, to keep its thread's chain
 * true. All of it happens before the switch. */
#include "shim/arch/switch_entries.h"
#include "shim/coroutine/coroutine.h"
#include "shim/coroutine/redirect.h"
#include "shim/load/load.h"
#include <errno.h>

void *yield_real_swapcontext, *yield_real_getcontext;

/* Where a switch leads. */
struct target {
    const ucontext_t *context;
    const struct tag *tag; /* or NULL */
    struct traits traits;
    bool fresh;
};

static struct target identify(const ucontext_t *context) {
    struct target target = {.context = context, .tag = tag_read(context)};
    if (target.tag)
        target.traits = target.tag->traits;
    else
        target.fresh = tag_claim_fresh(context, &target.traits);
    return target;
}

static struct host *host_for(const struct target *target) {
    struct host *host = host_here_even_in_handler();
    if (host && host->handling.frame) handling_switched_away(&host->handling);
    return target->traits.stack_size ? host_ensure() : host_here();
}

static struct level *level_of(struct chain *chain, const struct target *target) {
    struct level *level = chain_find(chain, context_stack_pointer(target->context));
    bool same = level && !target->fresh && level->traits.stack_low == target->traits.stack_low;
    return same ? level : NULL;
}

/* A wait overwrites the context that the coroutine was resumed from, so that must be the one that
 * the program will resume it from again: not a copy, nor a variable of a frame that has returned.
 */
static bool can_be_home(const struct target *target) {
    if (traits_hold(&target->traits, (uintptr_t)target->context)) return false;
    return !target->tag || tag_is_original(target->tag);
}

/* `here` is the level that is left, and `from` the context that it is saved in. Both may be NULL.
 */
static void enter(struct host *host, const struct target *target, const struct level *here,
                  ucontext_t *from, uintptr_t stack_pointer) {
    /* Between two coroutines, going to one that is itself resuming is a return, to a level that
     * this chain has forgotten or that another thread had. */
    bool returns = here && target->tag && target->tag->resuming;
    bool can_leave = from && from != target->context && !returns && can_be_home(target);

    if (target->fresh) held_locks_forget_stack(&host->locks, &target->traits);
    *chain_extend(&host->chain) = (struct level){
        .traits = target->traits,
        .home = (ucontext_t *)target->context,
        .resumer = can_leave ? from : NULL,
        .resumer_stack_pointer = stack_pointer,
        .resumer_exceptions = *host->exceptions,
    };
}

/* Returns whether the switch resumes a coroutine, rather than returns from one. */
static bool follow(struct host *host, const struct target *target, ucontext_t *from,
                   uintptr_t stack_pointer) {
    struct chain *chain = &host->chain;
    struct level *here = chain_find(chain, stack_pointer), *there = level_of(chain, target);
    bool resumes = target->traits.stack_size && !there, waits = host->departing.issuer;

    /* A wait reports its own progress, and passing a resume on to a waiter is none. */
    if (here && !waits && !here->found_waiter) rounds_note_progress(&host->rounds);
    if (there && waits) there->traits.schedules = there->found_waiter = true;
    host->saved = NULL;

    if (!resumes) {
        chain_cut_after(chain, there);
        return false;
    }
    chain_cut_after(chain, here);
    if (here && !from) chain->depth--;
    enter(host, target, here, from, stack_pointer);
    return true;
}

static struct tag *tag_caller(struct host *host, ucontext_t *context, uintptr_t stack_pointer) {
    const struct level *here = host ? chain_find(&host->chain, stack_pointer) : NULL;
    struct tag *tag = tag_write(context, stack_pointer);
    tag->error = errno;
    if (here) tag->traits = here->traits;
    return tag;
}

/* Coroutines keep their errno. Other contexts share the thread's, as on Linux, except that a wait
 * must not show. */
static void restore_errno(const struct target *target, bool waits) {
    if (target->tag && (waits || target->traits.stack_size)) errno = target->tag->error;
}

static bool is_still_waiting(struct host *host, const struct target *target) {
    if (!target->tag || !target->tag->ticket.issuer) return false;
    return rounds_visit(host, &target->tag->ticket);
}

/* A fork child is dormant, and may never make a coroutine of its own. */
static void wake_for_inherited_coroutines(const struct host *host) {
    if (host->chain.depth || state_is_active()) return;
    int error = errno;
    state_wake();
    errno = error;
}

bool yield_before_swap(ucontext_t *from, const ucontext_t *to, uintptr_t stack_pointer) {
    struct target target = identify(to);
    struct host *host = host_for(&target);
    if (!host || from == to) {
        tag_caller(host, from, stack_pointer);
        return true;
    }
    if (is_still_waiting(host, &target)) {
        struct level *here = chain_find(&host->chain, stack_pointer);
        if (here) here->traits.schedules = here->found_waiter = true;
        return false;
    }
    if (target.traits.stack_size) wake_for_inherited_coroutines(host);

    struct tag *tag = tag_caller(host, from, stack_pointer);
    tag->resuming = follow(host, &target, from, stack_pointer);
    tag->traits.has_yielded |= !tag->resuming;
    tag->ticket = host->departing;
    host->departing = (struct ticket){0};
    restore_errno(&target, tag->ticket.issuer);
    return true;
}

void yield_before_get(ucontext_t *context, uintptr_t stack_pointer) {
    struct host *host = host_ensure();
    tag_caller(host, context, stack_pointer);
    if (!host) return;
    host->saved = context;
    host->saved_stack_pointer = stack_pointer;
}

/* getcontext and then setcontext, from one function, is a swapcontext spelled out. */
static ucontext_t *saved_by_caller(const struct host *host, uintptr_t stack_pointer) {
    bool same_frame = host->saved && host->saved_stack_pointer == stack_pointer;
    return same_frame && context_stack_pointer(host->saved) == stack_pointer ? host->saved : NULL;
}

static void before_set(const ucontext_t *to, uintptr_t stack_pointer) {
    struct target target = identify(to);
    struct host *host = host_for(&target);
    if (!host) return;

    /* There is no returning from setcontext, so a waiter runs, and leaves again by itself. */
    is_still_waiting(host, &target);
    follow(host, &target, saved_by_caller(host, stack_pointer), stack_pointer);
    restore_errno(&target, false);
}

static int replace_setcontext(const ucontext_t *to) {
    before_set(to, (uintptr_t)__builtin_dwarf_cfa());
    return setcontext(to);
}

void yield_coroutine_ended(const ucontext_t *successor, uintptr_t stack_pointer) {
    struct host *host = host_here();
    if (host) rounds_note_progress(&host->rounds);
    if (successor) before_set(successor, stack_pointer);
}

static void before_jump(const struct __jmp_buf_tag *place) {
    struct host *host = host_here_even_in_handler();
    if (!host) return;

    uintptr_t stack_pointer = jump_stack_pointer(place);
    if (host->handling.frame) {
        if (!handling_jumps_out(&host->handling, stack_pointer)) return;
        host_forget_waiters(host);
    }
    chain_cut_after(&host->chain, chain_find(&host->chain, stack_pointer));
}

static NORETURN void (*real_longjmp)(jmp_buf, int), (*real_checked_longjmp)(jmp_buf, int);

static void replace_longjmp(jmp_buf place, int value) {
    before_jump(place);
    real_longjmp(place, value);
}

static void replace_checked_longjmp(jmp_buf place, int value) {
    before_jump(place);
    real_checked_longjmp(place, value);
}

const struct redirect yield_switch_redirects[] = {
    {"longjmp", replace_longjmp, (void **)&real_longjmp},
    {"_longjmp", replace_longjmp, NULL},
    {"siglongjmp", replace_longjmp, NULL},
    {"__longjmp_chk", replace_checked_longjmp, (void **)&real_checked_longjmp},
    {"getcontext", yield_get_entry, &yield_real_getcontext},
    {"setcontext", replace_setcontext, NULL},
    {"swapcontext", yield_swap_entry, &yield_real_swapcontext},
    {0},
};
