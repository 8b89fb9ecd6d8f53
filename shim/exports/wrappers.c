/* The functions that wake barrow: those that start a thread, be it inside glibc. */
#include "shim/arch/swapcontext.h"
#include "shim/exports/exports.h"
#include "shim/exports/next.h"
#include "shim/load/creation.h"
#include "shim/load/load.h"

#include <aio.h>
#include <mqueue.h>
#include <netdb.h>
#include <pthread.h>
#include <threads.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*run)(void *), void *argument) {
    FIND_NEXT(pthread_create);
    state_wake();
    creation = (struct creation){(uintptr_t)__builtin_frame_address(0), (uintptr_t)run, 0};
    int result = next(thread, attributes, run, argument);
    creation = (struct creation){0};
    return result;
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t run, void *argument) {
    FIND_NEXT(thrd_create);
    state_wake();
    creation = (struct creation){(uintptr_t)__builtin_frame_address(0), (uintptr_t)run, 0};
    int result = next(thread, run, argument);
    creation = (struct creation){0};
    return result;
}

/* It wakes nothing; see tcb_tid_meant. */
EXPORTED int pthread_sigqueue(pthread_t thread, int signal, const union sigval value) {
    FIND_NEXT(pthread_sigqueue);
    uintptr_t outer = creation.addressee;
    creation.addressee = thread;
    int result = next(thread, signal, value);
    creation.addressee = outer;
    return result;
}

#define WAKES_IF(condition, name, parameters, ...)                                                 \
    EXPORTED int name parameters {                                                                 \
        FIND_NEXT(name);                                                                           \
        if (condition) state_wake();                                                               \
        return next(__VA_ARGS__);                                                                  \
    }

static bool involves_thread(const struct sigevent *event) {
    return event && (event->sigev_notify == SIGEV_THREAD || event->sigev_notify == SIGEV_THREAD_ID);
}

/* clang-format off */
WAKES_IF(involves_thread(event), timer_create, (clockid_t clock, struct sigevent *event, timer_t *timer), clock, event, timer)
WAKES_IF(involves_thread(event), mq_notify, (mqd_t queue, const struct sigevent *event), queue, event)
WAKES_IF(true, getaddrinfo_a, (int mode, struct gaicb *list[], int count, struct sigevent *event), mode, list, count, event)
WAKES_IF(true, aio_read, (struct aiocb *block), block)
WAKES_IF(true, aio_read64, (struct aiocb64 *block), block)
WAKES_IF(true, aio_write, (struct aiocb *block), block)
WAKES_IF(true, aio_write64, (struct aiocb64 *block), block)
WAKES_IF(true, aio_fsync, (int kind, struct aiocb *block), kind, block)
WAKES_IF(true, aio_fsync64, (int kind, struct aiocb64 *block), kind, block)
WAKES_IF(true, lio_listio, (int mode, struct aiocb *const list[], int count, struct sigevent *event), mode, list, count, event)
WAKES_IF(true, lio_listio64, (int mode, struct aiocb64 *const list[], int count, struct sigevent *event), mode, list, count, event)
/* clang-format on */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void *makecontext_prepare(void) {
    FIND_NEXT(makecontext);
    state_wake();
    return __extension__(void *) next;
}

__attribute__((used)) void *swapcontext_find(void) {
    return swapcontext_of_glibc = next_find("swapcontext");
}
