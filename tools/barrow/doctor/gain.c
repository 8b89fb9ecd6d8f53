/* barrow saves the kernel's part in putting a thread to sleep and in starting one. The estimate is
 * the share of the CPU time that those take. The costs were fitted to the servers of tools/bench;
 * tools/check-estimate measures the error, and docs/tuning.md has it. */
#include "doctor/gain.h"

#include <math.h>

/* In seconds of CPU. A sleep costs more among many threads, which leave the caches cold. */
#define SLEEP_COST 4e-6
#define COLD_SLEEP_COST 5e-6
#define THREADS_THAT_ARE_COLD 1000
#define THREAD_START_COST 25e-6

/* Of the kernel's time: the most that can be switching in a server, since it also does the I/O; and
 * what barrow adds to calls that do not wait. */
#define MOST_OF_KERNEL 0.8
#define GATE_COST 0.05
/* Of all the time, in a program that does little but switch. */
#define MOST_SAVED 0.92

static double within_0_and_1(double value) { return fmin(fmax(value, 0), 1); }

/* A sleep is saved only if another G can run instead. That is so when it waits for another thread,
 * or when there are many for each P. A few event loops sleep because nothing is left to do. */
static double share_of_sleeps_saved(const struct load *load, const struct need *need) {
    enum { CROWD_FOR_EACH_P = 16 };
    if (load->active_threads < 2) return 0;
    double active = (double)load->active_threads,
           crowding = within_0_and_1((active / (double)need->ps - 2) / CROWD_FOR_EACH_P);
    return fmax(crowding, load->futex_share) * within_0_and_1(1 - (double)need->locked / active);
}

/* A crowd that fights for one lock, such as Python's, costs the kernel far more than its sleeps.
 * That shows as more time there than a server's I/O takes. */
static double share_in_contention(const struct load *load) {
    const double usual_kernel_share = 0.45, often = 20000; /* sleeps in a second of CPU */
    return load->futex_share * within_0_and_1(load->sleeps / load->cpus / often) *
           within_0_and_1((load->system_share - usual_kernel_share) / (1 - usual_kernel_share));
}

double gain_expected(const struct load *load, const struct need *need) {
    if (load_is_idle(load)) return 1;
    double cold =
        within_0_and_1(log((double)load->active_threads + 1) / log(THREADS_THAT_ARE_COLD));
    double cost = load->sleeps * share_of_sleeps_saved(load, need) *
                      (SLEEP_COST + cold * COLD_SLEEP_COST) +
                  load->thread_starts * THREAD_START_COST,
           share = cost / load->cpus, most = MOST_OF_KERNEL * load->system_share;
    most += (MOST_SAVED - most) * within_0_and_1(share - MOST_OF_KERNEL);
    double saved = fmin(
        fmax(share, cold * share_of_sleeps_saved(load, need) * share_in_contention(load)), most);
    return 1 / (1 - saved + GATE_COST * fmax(load->system_share - saved, 0));
}
