/* foreign_calls SCENE [THREADS]: calls libcrunch, which BARROW_FOREIGN must name. */
#include "lib/crunch.h"
#include "observing.h"

#include <complex.h>
#include <setjmp.h>
#include <ucontext.h>

#define FOREIGN(name) ((__typeof__(name) *)must_find(library, #name))

static void *library;
static long thread_count;

static void pass_every_type(void) {
    CHECK_FOREIGN_CALLS(
        1, CHECK_EQ(FOREIGN(weigh_integers)(-1, 255, -3, 65535, -5, 4000000000U, -(1LL << 40),
                                            1UL << 50, true, BLUE),
                    -1 + 510 - 9 + 262140 - 25 + 24000000000 - (7L << 40) + (8L << 50) + 9 + 20));
    CHECK_FOREIGN_CALLS(
        1, CHECK(FOREIGN(weigh_reals)(1.5F, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12.5F) == 656.5));
    const struct account *accounts[] = {NULL, NULL, library};
    CHECK_FOREIGN_CALLS(1, CHECK(FOREIGN(pick)(accounts, &(int){-2}, abs) == library));
    CHECK_FOREIGN_CALLS(1, CHECK_EQ(FOREIGN(negate_byte)(100), -100));
    CHECK_FOREIGN_CALLS(2, CHECK(FOREIGN(is_odd)(257) && !FOREIGN(is_odd)(256)));
    CHECK_FOREIGN_CALLS(1, CHECK(FOREIGN(halve_float)(3) == 1.5F));
    CHECK_FOREIGN_CALLS(1, CHECK(FOREIGN(third)(1) == 1.0L / 3));
    CHECK_FOREIGN_CALLS(1, CHECK(FOREIGN(square_float)(2 + 3 * I) == -5 + 12 * I));
    CHECK_FOREIGN_CALLS(1, CHECK(FOREIGN(square)(2 + 3 * I) == -5 + 12 * I));
    CHECK_FOREIGN_CALLS(1, CHECK(FOREIGN(square_long)(2 + 3 * I) == -5 + 12 * I));
    CHECK_FOREIGN_CALLS(1, CHECK(FOREIGN(widen)(5, 7) == ((__int128)7 << 64 | 5)));
    long place = 0;
    CHECK_FOREIGN_CALLS(1, FOREIGN(store)(&place, 42));
    CHECK_EQ(place, 42);
}

static void keep_errno(void) {
    __typeof__(swap_errno) *swap = FOREIGN(swap_errno);
    errno = EDOM;
    CHECK_EQ(swap(ERANGE), EDOM);
    CHECK_EQ(errno, ERANGE);
}

/* A crowd in a slow function. Prints the most that were inside at once. */

static atomic_long inside, most_inside, finished;

static long linger(long value) {
    long now = ++inside;
    for (long most = most_inside; now > most; most = most_inside)
        atomic_compare_exchange_weak(&most_inside, &most, now);
    uintptr_t thread = kernel_thread_identity();
    long result = FOREIGN(crunch)(value, 50);
    CHECK_EQ(kernel_thread_identity(), thread);
    inside--;
    return result;
}

static void *call_slowly(void *value) {
    CHECK_EQ(FOREIGN(call_back)(linger, (long)value), 3 * (long)value + 2);
    finished++;
    return NULL;
}

static void crowd_in(void) {
    for (long i = 0; i < thread_count; i++) pthread_detach(START(call_slowly, i));
    long beats_meanwhile = 0;
    for (; finished < thread_count; sleep_ms(1)) beats_meanwhile += inside > 0;
    CHECK(beats_meanwhile > 0);
    printf("%ld\n", (long)most_inside);
    fflush(stdout);
}

/* A crowd in a function that spins. A sleeper must not queue behind all of them. */

static pthread_barrier_t everyone;

static long spin(long value) {
    for (double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + 2;
         clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
        continue;
    return value;
}

static void *call_busily(void *value) {
    pthread_barrier_wait(&everyone);
    CHECK_EQ(FOREIGN(call_back)(spin, (long)value), (long)value + 1);
    finished++;
    return NULL;
}

static void crowd_spins(void) {
    CHECK_EQ(pthread_barrier_init(&everyone, NULL, thread_count + 1), 0);
    for (long i = 0; i < thread_count; i++) pthread_detach(START(call_busily, i));
    pthread_barrier_wait(&everyone);
    for (long seen = 0; seen < thread_count; sleep_ms(1)) {
        long now = finished;
        CHECK_BETWEEN(now - seen, 0, thread_count * 0.5);
        seen = now;
    }
}

/* Callbacks that nest, and wait for a thread that needs the P. */

static long descend(long depth) {
    uintptr_t thread = kernel_thread_identity();
    CHECK_EQ(JOIN(START(do_nothing, depth)), depth);
    long result = depth ? FOREIGN(call_back)(descend, depth - 1) : FOREIGN(crunch)(0, 1);
    CHECK_EQ(kernel_thread_identity(), thread);
    return result;
}

static void *descend_ten(void *unused UNUSED) { return (void *)FOREIGN(call_back)(descend, 9); }

static void nest(void) {
    pthread_t threads[20];
    CHECK_FOREIGN_CALLS(20 * 11, START_ALL(threads, descend_ten);
                        CHECK_EQ(JOIN_ALL(threads), 20 * 11));
}

/* Ways out other than a return. Afterwards the thread sleeps, and must not count as blocked. */

static void check_all_calls_ended(void) {
    settle();
    CHECK_EQ(current_stats().blocked_threads, 0);
}

static jmp_buf landing;

static long jump_from(long depth) {
    if (depth) return FOREIGN(call_back)(jump_from, depth - 1);
    longjmp(landing, 1);
}

static void jump_out(void) {
    if (!setjmp(landing)) FAIL("returned %ld", jump_from(3));
    check_all_calls_ended();
}

static void note_cleanup(void *unused UNUSED) { check_all_calls_ended(), finished++; }

static long exit_thread(long value) { pthread_exit((void *)value); }

static void *end_inside(void *by_exit) {
    pthread_cleanup_push(note_cleanup, NULL);
    if (by_exit) FOREIGN(call_back)(exit_thread, 7);
    for (;;) FOREIGN(crunch)(0, 900);
    pthread_cleanup_pop(0);
    return NULL;
}

static void end_threads(void) {
    CHECK_EQ(JOIN(START(end_inside, true)), 7);
    pthread_t sleeper = START(end_inside, false);
    AWAIT(current_stats().blocked_threads == 1);
    CHECK_EQ(pthread_cancel(sleeper), 0);
    CHECK_EQ(JOIN(sleeper), PTHREAD_CANCELED);
    CHECK_EQ(finished, 2);
}

static ucontext_t contexts[2];

static long switch_from(long self) { return swapcontext(&contexts[self], &contexts[!self]); }

static void be_coroutine(void) { CHECK_EQ(FOREIGN(call_back)(switch_from, 1), 1); }

static void prepare_coroutine(void (*function)(void)) {
    static char stack[1 << 16];
    MUST(getcontext(&contexts[1]));
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    contexts[1].uc_link = &contexts[0];
    makecontext(&contexts[1], function, 0);
}

/* The call that began first ends first. */
static void interleave(void) {
    prepare_coroutine(be_coroutine);
    CHECK_EQ(FOREIGN(call_back)(switch_from, 0), 1);
    MUST(switch_from(0));
    jump_out();
}

static long check_call_is_open(void) {
    uintptr_t thread = kernel_thread_identity();
    settle();
    CHECK_EQ(current_stats().blocked_threads, 1);
    CHECK_EQ(kernel_thread_identity(), thread);
    return 0;
}

/* The call that starts the first thread is a foreign call from then on. */
static long wake_barrow(long value) {
    return JOIN(START(do_nothing, value)) + check_call_is_open();
}

static long fork_and_start_thread(long unused UNUSED) {
    pid_t child = MUST(fork());
    if (!child) wake_barrow(0);
    return child;
}

static void fork_inside(void) {
    long child = FOREIGN(call_back)(fork_and_start_thread, 0) - 1;
    CHECK_FOREIGN_CALLS(1, CHECK_EQ(FOREIGN(crunch)(1, 5), 4));
    check_all_calls_ended();
    if (!child) _exit(0);
    CHECK_EQ(reap(child), 0);
}

/* In yield mode a wait inside a call blocks, since the call is tied to its thread. */
static void sleep_inside_and_outside(void) {
    CHECK_EQ(FOREIGN(crunch)(1, 5), 4);
    finished++;
    sleep_ms(PATIENCE_MS);
    finished++;
}

static void wait_in_coroutine(void) {
    prepare_coroutine(sleep_inside_and_outside);
    MUST(switch_from(0));
    CHECK_EQ(finished, 1);
    check_all_calls_ended();
}

static long exit_without_entry(long unused UNUSED) {
    barrow_exit_syscall();
    return check_call_is_open();
}

static void stray_exit(void) { FOREIGN(call_back)(exit_without_entry, 0); }

static void leave_abruptly(void) { _exit(0); }

int main(int argc, char **argv) {
    static const struct named_scene scenes[] = {
        {"types", pass_every_type}, {"errno", keep_errno},
        {"crowd", crowd_in},        {"nest", nest},
        {"longjmp", jump_out},      {"cancel", end_threads},
        {"coroutines", interleave}, {"fork", fork_inside},
        {"spin", crowd_spins},      {"yield", wait_in_coroutine},
        {"stray_exit", stray_exit}, {"_exit", leave_abruptly}};
    CHECK(argc > 1);
    thread_count = argc > 2 ? atol(argv[2]) : 0;
    library = must_open("libcrunch.so", RTLD_LAZY);
    CHECK_EQ(FOREIGN(call_back)(wake_barrow, 1), 2);
    return play_scene(argv[1], scenes, COUNT(scenes));
}
