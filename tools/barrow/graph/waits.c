#include "graph/waits.h"

#include "base/text.h"
#include "graph/purpose.h"
#include "report/groups.h"

#include <string.h>
#include <sys/syscall.h>

enum { DNS_PORT = 53, FIRST_EPHEMERAL_PORT = 32768, TRICKLE = 4096 };

const char *wait_variable(const struct snapshot *snapshot, const struct thread *thread) {
    uint64_t address = thread->futex.address;
    if (thread->language.wait.kind || !module_at(&snapshot->modules, address)) return NULL;
    static struct map names;
    struct map_entry *entry = map_insert(&names, &address, sizeof address);
    if (!entry->value) {
        const char *name = symbols_variable(&snapshot->modules, address);
        entry->value = (void *)text_format("%.*s", (int)strcspn(name, "+"), name);
    }
    return text_starts_with(entry->value, "0x") ? NULL : entry->value;
}

static struct wait for_notice(const struct snapshot *snapshot, const struct thread *thread,
                              uint64_t address) {
    return (struct wait){.type = WAIT_NOTICE,
                         .purpose = purpose_of(thread->stack, wait_variable(snapshot, thread)),
                         .address = address};
}

static struct wait in_language(const struct snapshot *snapshot, const struct thread *thread) {
    const struct language_wait *known = &thread->language.wait;
    struct wait wait = {.type = WAIT_NOTICE, .address = known->address, .owner = known->owner};
    switch (known->kind) {
    case LANGUAGE_WAIT_LOCK:
    case LANGUAGE_WAIT_GIL: wait.type = WAIT_LOCK; break;
    case LANGUAGE_WAIT_JOIN: wait.type = known->owner ? WAIT_JOIN : WAIT_EVENTS; break;
    case LANGUAGE_WAIT_SLEEP: wait.type = WAIT_SLEEP; break;
    case LANGUAGE_WAIT_WORK: wait.purpose = PURPOSE_WORK; break;
    case LANGUAGE_WAIT_RESULT: wait.purpose = PURPOSE_RESULT; break;
    case LANGUAGE_WAIT_PERMIT:
        wait.purpose = text_starts_with(known->what, "full ") ? PURPOSE_ROOM : PURPOSE_POOL;
        if (purpose_of(thread->stack, known->what) == PURPOSE_WORK && wait.purpose == PURPOSE_POOL)
            wait.purpose = PURPOSE_UNKNOWN;
        break;
    default:
        wait = for_notice(snapshot, thread, known->address);
        wait.purpose = purpose_of(thread->stack, strrchr(known->what, ' '));
    }
    return wait;
}

static struct wait on_futex(const struct snapshot *snapshot, const struct thread *thread) {
    const struct futex_wait *futex = &thread->futex;
    if (futex->is_lock || futex->is_join)
        return (struct wait){.type = futex->is_lock ? WAIT_LOCK : WAIT_JOIN,
                             .address = futex->address,
                             .owner = futex->owner};
    /* The waiters of a condition variable are split between two adjacent words. */
    return for_notice(snapshot, thread, futex->address & ~UINT64_C(7));
}

static bool is_resolving(const struct stack *stack) {
    static const char *const parts[] = {"getaddrinfo", "gethostby", "getnameinfo", "res_n",
                                        "res_context"};
    for (size_t i = 0; i < stack->depth && stack->frames[i]->system; i++)
        for (size_t j = 0; j < COUNT_OF(parts); j++)
            if (strstr(stack->frames[i]->function, parts[j])) return true;
    return false;
}

static struct wait on_socket(const struct thread *thread, const struct socket *socket) {
    struct wait wait = {.type = WAIT_PIPE, .object = PART(thread->call.target)};
    /* A client that sends a byte now and then gets nowhere. */
    uint64_t received =
        socket->role == SOCKET_ACCEPTED ? socket->received / TRICKLE : socket->received;
    wait.progress = socket->timed || socket->connecting
                        ? (socket->inode << 32) + socket->sent + received
                        : thread->sleeps;
    if (socket->role == SOCKET_ACCEPTED) {
        wait.type = WAIT_CLIENT;
        wait.object = socket->local_port ?: PART(socket->local);
    } else if (socket->role == SOCKET_DIALLED) {
        wait.type =
            socket->peer_port == DNS_PORT || is_resolving(thread->stack) ? WAIT_DNS : WAIT_SERVICE;
        wait.object = PART(socket->peer);
    } else if (socket->protocol != SOCKET_UNIX || socket->role == SOCKET_LISTENING) {
        /* A server has a port of its choosing. From any other, a question was sent to somebody. */
        bool asked = socket->protocol == SOCKET_UDP && socket->local_port >= FIRST_EPHEMERAL_PORT;
        wait.type = is_resolving(thread->stack) ? WAIT_DNS : asked ? WAIT_OTHER : WAIT_EVENTS;
        wait.object = 0;
    }
    return wait;
}

static struct wait on_descriptor(const struct thread *thread) {
    const struct call *call = &thread->call;
    struct wait wait = {.type = WAIT_EVENTS};
    bool accepts = call->number == SYS_accept || call->number == SYS_accept4;
    bool polls_few = call->number == SYS_poll || call->number == SYS_ppoll;
    if (call->socket)
        wait = on_socket(thread, call->socket);
    else if (call->channel == CHANNEL_PIPE || call->channel == CHANNEL_DEVICE)
        wait = (struct wait){
            .type = WAIT_PIPE, .object = PART(call->target), .progress = thread->sleeps};
    else if (is_resolving(thread->stack))
        wait.type = WAIT_DNS;
    else if ((call->kind != CALL_POLL || (call->target && polls_few)) &&
             call->channel == CHANNEL_NONE && !accepts)
        wait.type = WAIT_OTHER;
    else if (call->kind == CALL_POLL && call->channel == CHANNEL_NOTHING_POLLED)
        wait.type = WAIT_SLEEP;
    bool is_epoll = call->kind == CALL_POLL && !polls_few && call->number != SYS_select &&
                    call->number != SYS_pselect6;
    if (wait.type == WAIT_EVENTS)
        wait.address = is_epoll ? (unsigned)call->arg[0] : (unsigned)call->descriptor;
    wait.for_writing = call->for_writing;
    return wait;
}

static struct wait for_another_party(const struct thread *thread) {
    const struct call *call = &thread->call;
    struct wait wait = {
        .type = WAIT_OTHER, .object = PART(call->target), .progress = thread->sleeps};
    if (call->number == SYS_flock || call->number == SYS_fcntl) {
        wait.type = WAIT_FILE_LOCK;
    } else if (call->number == SYS_wait4 || call->number == SYS_waitid ||
               call->number == SYS_vfork) {
        wait.type = WAIT_CHILD;
        wait.object = 0;
    } else if (call->number == SYS_msgrcv || call->number == SYS_mq_timedreceive) {
        wait.type = WAIT_EVENTS;
    } else if (call_kind_of(call->number) == CALL_FILE) {
        wait.type = WAIT_PIPE; /* it opens a FIFO */
    }
    return wait;
}

static struct wait in_call(const struct snapshot *snapshot, const struct thread *thread) {
    const struct call *call = &thread->call;
    switch (call->kind) {
    case CALL_FUTEX: return on_futex(snapshot, thread);
    case CALL_SLEEP: return (struct wait){.type = WAIT_SLEEP};
    case CALL_READ:
    case CALL_WRITE:
    case CALL_POLL: return on_descriptor(thread);
    case CALL_PEER: return for_another_party(thread);
    case CALL_FILE: return (struct wait){.type = WAIT_FILE, .object = PART(call->mount)};
    case CALL_SIGNAL:
        return (struct wait){.type = call->number == SYS_pause ? WAIT_FOR_EVER : WAIT_EVENTS};
    case CALL_COMPLETION: return (struct wait){.type = WAIT_EVENTS};
    case CALL_OTHER: break;
    }
    if (!strcmp(thread->wait, "page fault")) return (struct wait){.type = WAIT_FAULT};
    /* It may still be in the stop that the look before this one made. */
    bool is_paused = !strcmp(thread->wait, "stopped") && !snapshot->process.stopped;
    if (call->number == SYS_sched_yield || is_paused) return (struct wait){.type = WAIT_RUNNING};
    bool is_idle = thread->is_coroutine || !strcmp(thread->wait, "kernel worker");
    return (struct wait){.type = is_idle ? WAIT_EVENTS : WAIT_OTHER, .progress = thread->sleeps};
}

struct wait wait_of(const struct snapshot *snapshot, const struct thread *thread) {
    if (thread->state == THREAD_RUNNING || thread->state == THREAD_RUNNABLE)
        return (struct wait){.type = WAIT_RUNNING};
    struct wait wait =
        thread->language.wait.kind ? in_language(snapshot, thread) : in_call(snapshot, thread);
    if (thread->language.is_housekeeper && (wait.type == WAIT_NOTICE || wait.type == WAIT_SLEEP))
        return (struct wait){.type = WAIT_EVENTS};
    if (wait.type == WAIT_LOCK || wait.type == WAIT_JOIN || wait.owner) {
        wait.object = wait.address;
        wait.progress = (uint64_t)wait.owner;
    }
    return wait;
}

int64_t wait_length(const struct thread *thread) {
    int64_t quiet = thread->call.socket ? socket_quiet_for(thread->call.socket) : UNKNOWN_TIME;
    return quiet > thread->waited && quiet < thread->age ? quiet : thread->waited;
}

const struct stack *wait_place(const struct thread *thread) {
    static struct map places;
    const struct stack *stack = thread->stack;
    struct map_entry *entry = map_insert(&places, &(uintptr_t){PART(stack)}, sizeof(uintptr_t));
    if (entry->value) return entry->value;
    struct frame_list own = {0};
    for (size_t i = 0; i < stack->depth; i++)
        if (!stack->frames[i]->system) *APPEND(own.frames, own.count) = stack->frames[i];
    return entry->value = (void *)(own.count ? stack_kept(&own) : stack);
}
