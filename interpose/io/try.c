/* The scheduler's side of BARROW_COROUTINES=yield: one try of a call, and the thread's nap while
 * all of its coroutines wait. */
#include "interpose/fd/wait.h"
#include "interpose/io/io.h"
#include "interpose/task/filter.h"
#include "interpose/task/request.h"
#include "interpose/task/tried_call.h"
#include "runtime/sched/schedule.h"

#define RETRY_WITHOUT_MEMORY (5 * MILLISECOND)

static handler *handler_of(long number) {
    switch (number) {
    case SYS_read:
    case SYS_readv: return call_read;
    case SYS_write:
    case SYS_writev: return call_write;
    case SYS_recvfrom:
    case SYS_recvmsg: return call_receive;
    case SYS_sendto:
    case SYS_sendmsg: return call_send;
    case SYS_recvmmsg: return call_recvmmsg;
    case SYS_sendmmsg: return call_sendmmsg;
    case SYS_sendfile: return call_sendfile;
    case SYS_accept4: return call_accept;
    case SYS_connect: return call_connect;
    case SYS_poll:
    case SYS_ppoll: return call_poll;
    case SYS_select:
    case SYS_pselect6: return call_select;
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2: return call_epoll_wait;
    default: return NULL;
    }
}

/* A fork child knows its descriptors afresh. */
static bool has_lost_its_file(const struct thread *t, const struct tried_call *tried) {
    if (!tried->descriptor || tried->pid != runtime.pid) return false;
    const struct descriptor *d = descriptor_known(t, tried->awaited.fd);
    return d != tried->descriptor || PEEK(d->source.generation) != tried->generation;
}

/* A large set is watched through the bell, which then has to move for an event already missed. */
static bool listen_to_all(struct thread *t, struct awaited *awaited) {
    struct io_wait *wait = &t->wait.io;
    bool is_large = wait->count > WATCHED_COUNTS, hears_all = true;
    if (is_large) awaited->watched[0] = (struct watched_count){&t->bell, t->bell};
    FOR_EACH_HOLD (hold, wait) {
        struct poll_source *source = hold->waiter.source;
        if (!source) continue;
        lock(&source->lock);
        hears_all &= netpoll_listen(&hold->waiter, &t->bell);
        unlock(&source->lock);
        if (netpoll_count(source) != hold->seen) t->bell++;
        if (!is_large)
            awaited->watched[hold - wait->holds] =
                (struct watched_count){&source->count, hold->seen};
    }
    return hears_all;
}

static void suspend(struct thread *t, struct tried_call *tried) {
    struct io_wait *wait = &t->wait.io;
    tried->awaited = (struct awaited){
        .bell = &t->bell,
        .deadline = t->call.until,
        .fd = wait->count ? wait->holds->number : -1,
        .reason = io_wait_reason(wait),
    };
    nanos pause = listen_to_all(t, &tried->awaited) ? wait->pause : RETRY_WITHOUT_MEMORY;
    if (pause) tried->awaited.deadline = MIN(t->call.until, clock_now() + pause);
    tried->outcome = TRY_WAITS;
    tried->has_waited = true;
    tried->until = t->call.until;
    tried->progress = t->call.progress;
    tried->kept = t->call.kept;
    if (wait->options & IO_BY_NUMBER) return;
    tried->pid = runtime.pid;
    tried->descriptor = wait->holds->d;
    tried->generation = wait->holds->generation;
}

/* The handler finds the call where it always does, in the G's registers. */
static long run_as_if_made(struct thread *t, struct tried_call *tried, handler *handle) {
    struct barrow_registers *registers = registers_of(t);
    COPY_ARGUMENTS(own, t);
    memcpy(registers->arg, tried->arguments, sizeof tried->arguments);
    registers_set_call_number(registers, tried->number);
    t->call.tries_only = true;
    t->call.is_last_try = tried->is_interrupted;
    t->call.waited = tried->has_waited;
    t->call.until = tried->has_waited ? tried->until : NEVER;
    t->call.progress = tried->progress;
    t->call.kept = tried->kept;
    long result = handle(t);
    if (result == IO_SUSPENDED) suspend(t, tried);
    io_end(t);
    memcpy(registers->arg, own, sizeof own);
    registers_set_call_number(registers, SYS_barrow_request);
    return result;
}

/* A handler that has been told that the call is non-blocking would make it again from its start. */
static bool can_go_on(const struct thread *t, const struct tried_call *tried) {
    const struct descriptor *d = descriptor_known(t, tried->awaited.fd);
    return !has_lost_its_file(t, tried) && !(tried->progress > 0 && d && descriptor_never_waits(d));
}

long io_try(struct thread *t, uintptr_t address) {
    struct tried_call tried;
    if (!copy_in(&tried, address, sizeof tried)) return -EFAULT;
    handler *handle = handler_of(tried.number);
    bool may_try = handle && !descriptors_are_opaque(t) && seccomp_allows(t, tried.number);
    tried.outcome = TRY_ENDED;
    long result = !may_try               ? IO_CANNOT_WAIT
                  : can_go_on(t, &tried) ? run_as_if_made(t, &tried, handle)
                                         : -EBADF;
    if (result < 0 && result != IO_SUSPENDED && tried.progress > 0) result = tried.progress;
    if (result == IO_CANNOT_WAIT) tried.outcome = TRY_NOT_MADE;
    if (result == RESTART_IF_ASKED && tried.is_interrupted)
        result = tried.may_restart ? RESTART_ALWAYS : -EINTR;
    tried.is_interrupted = false;
    copy_out(address, &tried, sizeof tried);
    return tried.outcome == TRY_ENDED ? result : 0;
}

long io_await_bell(struct thread *t, nanos length, uint32_t heard) {
    if (!length) schedule_has_others(m_self()); /* which asks the netpoller, if nobody else does */
    if (!length || t->bell != heard) return 0;
    if (call_begins(t) && length != NEVER) call_limit_after(t, length);
    return call_wait(t, BARROW_WAIT_SLEEP, 0, -EINTR, 0);
}
