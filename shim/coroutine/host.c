#include "shim/coroutine/coroutine.h"
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

static __thread struct host *volatile current __attribute__((tls_model("initial-exec")));
static pthread_key_t ending;

/* Not inlined, so that no caller keeps one thread's TLS address across a switch. */
__attribute__((noinline)) struct host *host_here_even_in_handler(void) { return current; }

struct host *host_here(void) {
    struct host *host = host_here_even_in_handler();
    return host && !host->handling.frame ? host : NULL;
}

__attribute__((noinline)) struct host *host_ensure(void) {
    if (current) return host_here();

    int error = errno;
    struct host *host = cells_map(sizeof *host);
    if (host) {
        waiters_init(&host->waiters);
        host->exceptions = cxx_exceptions_of_thread();
        if (!host->exceptions) host->exceptions = &host->no_exceptions;
        pthread_setspecific(ending, host);
        current = host;
    }
    errno = error;
    return host;
}

void host_forget_waiters(struct host *host) {
    int error = errno;
    waiters_destroy(&host->waiters);
    waiters_init(&host->waiters);
    host->departing = (struct ticket){0};
    host->handling.interruption = INTERRUPTION_NONE;
    host->rounds.napping = false;
    errno = error;
}

static void end_host(void *ended) {
    struct host *host = ended;
    current = NULL;
    waiters_destroy(&host->waiters);
    munmap(host, sizeof *host);
}

/* The counts that the waiters watch are the parent's. */
static void after_fork(void) {
    if (current) host_forget_waiters(current);
}

bool hosts_start(void) {
    return pthread_key_create(&ending, end_host) == 0 && !pthread_atfork(NULL, NULL, after_fork);
}
