#include "runtime/base/aside.h"

#include "runtime/base/sandbox.h"

#include <linux/futex.h>
#include <linux/sched.h>
#include <signal.h>

enum { UNSHARE_FIRST = 2 }; /* CLOSE_RANGE_UNSHARE */

static long threaded_pid; /* a fork child has one thread again */

struct job {
    void (*function)(void *);
    void *argument;
    bool done;
};

void aside_start(void) { threaded_pid = sys(SYS_getpid); }

/* Closing the whole range copies nothing, so no file of the program's is held or flushed. */
static void work(struct m *as_argument) {
    struct job *job = (struct job *)as_argument;
    job->done = sys(SYS_close_range, 0, ~0U, UNSHARE_FIRST) == 0;
    if (job->done) job->function(job->argument);
    for (;;) sys(SYS_exit, 0);
}

static APART void run_on_own_thread(struct job *job) {
    _Alignas(16) char stack[ASIDE_STACK];
    _Atomic int alive = 1;
    uint64_t all = ~0UL, mask = 0;
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof all);
    long tid = m_clone(CLONE_OWN_THREAD, stack + sizeof stack, &alive, work, (struct m *)job);
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    while (tid > 0 && alive) sys(SYS_futex, &alive, FUTEX_WAIT, 1);
}

void aside_run(void (*function)(void *), void *argument) {
    struct job job = {function, argument, false};
    if (threaded_pid == sys(SYS_getpid) && sandbox_allows(SYS_close_range)) run_on_own_thread(&job);
    if (!job.done) function(argument);
}
