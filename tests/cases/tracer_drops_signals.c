/* A tracer that swallows every SIGURG for a while, and then leaves, harms no program that does not
 * use that signal. */
#include "scenes.h"
#include <dirent.h>
#include <sys/ptrace.h>

static struct shared {
    atomic_bool tracer_left;
    atomic_int started, went_on;
} * shared;

static void *spin(void *unused) {
    shared->started++;
    while (!shared->tracer_left) continue;
    MUST(access("/", F_OK));
    shared->went_on++;
    while (shared->went_on < CROWD) continue;
    return unused;
}

static void run_spinners(long unused UNUSED) {
    pthread_t threads[CROWD];
    START_ALL(threads, spin);
    for (int i = 0; i < CROWD; i++) pthread_join(threads[i], NULL);
}

/* Its exit detaches. */
static void swallow_signals(pid_t target) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", target);
    DIR *tasks = opendir(path);
    for (struct dirent *task; (task = readdir(tasks));) {
        long tid = strtol(task->d_name, NULL, 10);
        if (tid && ptrace(PTRACE_SEIZE, tid, 0, 0) < 0 && errno == EPERM) _exit(77);
    }
    for (double until = now_ms() + 100; now_ms() < until; usleep(200)) {
        int status, tid = waitpid(-1, &status, __WALL | WNOHANG);
        if (tid > 0)
            ptrace(PTRACE_CONT, tid, 0, WSTOPSIG(status) == SIGURG ? 0L : WSTOPSIG(status));
    }
    _exit(0);
}

int main(void) {
    shared = map(sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED);
    become_threaded();
    pid_t target = start_child(run_spinners, 0);
    AWAIT(shared->started == CROWD);
    pid_t tracer = MUST(fork());
    if (tracer == 0) swallow_signals(target);
    if (reap(tracer) == 77) skip("may not trace");
    shared->tracer_left = true;
    AWAIT(shared->went_on == CROWD);
    CHECK_EQ(reap(target), 0);
    return passed();
}
