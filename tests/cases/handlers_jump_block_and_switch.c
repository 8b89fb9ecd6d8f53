/* A handler that interrupted a wait may jump out of it, which leaves no stale waiter behind, may
 * itself wait while another handler nests, and may switch to another context and return later. */
#include "scenes.h"
#include <setjmp.h>
#include <ucontext.h>

static int ends[2], inner[2], word;
static sigjmp_buf escape;
static atomic_int armed, nested, entered;
static ucontext_t in_handler, aside;

static HANDLER(jump) {
    if (atomic_exchange(&armed, 0)) siglongjmp(escape, 1);
}

static long wait_until_thrown_out(long call) {
    if (sigsetjmp(escape, 1) == 0) {
        armed = 1;
        if (call == 0) read_one(ends[0]);
        if (call == 1) futex(&word, FUTEX_WAIT_PRIVATE, 0, 0, NULL, 0);
        if (call == 2) sleep(100);
        if (call == 3) poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
        if (call == 4) SPIN_UNTIL(false);
        FAIL("wanted call %ld not to return", call);
    }
    CHECK(!is_blocked(SIGUSR1));
    CHECK_EQ(waiters_on(&word, FUTEX_PRIVATE_FLAG), 0);
    put_byte(ends[1], 'x'); /* must not cut the sleep short */
    double began = now_ms();
    CHECK_EQ(usleep(10000), 0);
    CHECK_TOOK(began, 10);
    return get_byte(ends[0]);
}

static HANDLER(count_nested) { nested++; }

static HANDLER(wait_inside) {
    entered++;
    CHECK_EQ(get_byte(inner[0]), 'i');
}

static void visit(void) {
    wait_inside(0, NULL, NULL);
    setcontext(&in_handler);
}

static HANDLER(switch_away) {
    static char stack[1 << 16];
    getcontext(&aside);
    aside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&aside, visit, 0);
    swapcontext(&in_handler, &aside);
}

int main(void) {
    MUST(pipe(ends));
    MUST(pipe(inner));
    handle(SIGUSR1, jump, SA_RESTART);
    for (int call = 0; call < 5; call++) {
        struct errand *waiter = begin(wait_until_thrown_out, call);
        AWAIT(armed);
        pthread_kill(waiter->thread, SIGUSR1);
        CHECK_EQ(finish(waiter), 'x');
    }
    handle(SIGUSR2, count_nested, SA_RESTART);
    for (int round = 1; round <= 2; round++) {
        handle(SIGUSR1, round == 1 ? wait_inside : switch_away, SA_RESTART);
        struct errand *reader = begin(read_one, ends[0]);
        pthread_kill(reader->thread, SIGUSR1);
        AWAIT(entered == round);
        put_byte(ends[1], 'o');
        sleep_ms(10);
        pthread_kill(reader->thread, SIGUSR2);
        AWAIT(nested == round);
        CHECK(!reader->done);
        put_byte(inner[1], 'i');
        CHECK_EQ(finish(reader), 'o');
    }
    return passed();
}
