/* A foreign call may return, or be left by cancellation, by pthread_exit, by a callback's longjmp
 * (how libpng and libjpeg report errors), or by an exception. A missed LEAVE would cost a kernel
 * thread and a place under the bound for the rest of the G's life.
 *
 * glibc runs a thread's list of old-style cleanups in all those cases but the last, and for that
 * one the call's frame has a personality routine. Neither needs libgcc. Whoever takes the call's
 * cleanup off the list sends the LEAVE. */
#include "shim/foreign/bracket.h"

#include "runtime/base/base.h"
#include "shim/load/load.h"
#include "shim/load/request.h"

#include <pthread.h>
#include <unwind.h>

/* glibc exports these, but no longer declares them. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int execute);

/* bracket_frame.S calls `body` from a frame that has this personality. */
void bracket_frame(void *argument, void (*body)(void *));
_Unwind_Reason_Code bracket_personality(int version, _Unwind_Action actions);

static _Atomic long dormant_calls;

static void leave(void *sleepiness) { request(REQUEST_FOREIGN_LEAVE, 0, sleepiness); }

static void do_nothing(void *unused) { (void)unused; }

/* Only a new entry can lead to the thread's list. Afterwards `head->__prev` is its start. */
static void find_cleanups(struct _pthread_cleanup_buffer *head) {
    _pthread_cleanup_push(head, do_nothing, NULL);
    _pthread_cleanup_pop(head, 0);
}

/* Ends the given call, or else the thread's innermost. Coroutines that switch within callbacks end
 * their calls in any order, so this searches the list. */
static void end_call(const struct _pthread_cleanup_buffer *wanted) {
    struct _pthread_cleanup_buffer head, *newer = &head, *call;
    find_cleanups(&head);
    while ((call = newer->__prev) && (wanted ? call != wanted : call->__routine != leave))
        newer = call;
    if (!call) return;
    newer->__prev = call->__prev;
    _pthread_cleanup_pop(&head, 0); /* makes head.__prev the start of the list */
    leave(call->__arg);
}

_Unwind_Reason_Code bracket_personality(int version, _Unwind_Action actions) {
    (void)version;
    if (actions & _UA_CLEANUP_PHASE && !(actions & _UA_FORCE_UNWIND)) end_call(NULL);
    return _URC_CONTINUE_UNWIND;
}

void bracket_run(void (*body)(void *), void *argument, int16_t *sleepiness) {
    struct _pthread_cleanup_buffer call;
    if (!state_is_active()) STORE(dormant_calls, PEEK(dormant_calls) + 1);
    request(REQUEST_FOREIGN_ENTER, 1, sleepiness);
    _pthread_cleanup_push(&call, leave, sleepiness);
    bracket_frame(argument, body);
    end_call(&call);
}

bool bracket_is_open_on(uintptr_t stack_low, size_t stack_size) {
    struct _pthread_cleanup_buffer head;
    find_cleanups(&head);
    for (const struct _pthread_cleanup_buffer *call = head.__prev; call; call = call->__prev)
        if (call->__routine == leave && (uintptr_t)call - stack_low < stack_size) return true;
    return false;
}

void brackets_resume(void) {
    struct _pthread_cleanup_buffer head;
    find_cleanups(&head);
    for (const struct _pthread_cleanup_buffer *call = head.__prev; call; call = call->__prev)
        if (call->__routine == leave) request(REQUEST_FOREIGN_ENTER, 0, call->__arg);
    request(REQUEST_FOREIGN_COUNT, atomic_exchange(&dormant_calls, 0), NULL);
}
