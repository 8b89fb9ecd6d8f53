/* Waits overlap under schedulers of many shapes. */
#include "yielding.h"
#include <setjmp.h>

static int ends[2], begun;

static void sleep_among(long others) {
    begun++;
    sleep_fully(10);
    CHECK_EQ(begun, others);
    sleep_fully(10);
}

static void hundred_sleepers(void) {
    for (int i = 0; i < 100; i++) spawn(sleep_among, 100);
    run_to_end();
}

static void more_sleepers_than_first_records(void) {
    for (int i = 0; i < 5000; i++) spawn(sleep_among, 5000);
    run_to_end();
}

static void keep_errno(long own) {
    errno = (int)own;
    usleep(1000);
    CHECK_EQ(errno, own);
    yield();
    CHECK_EQ(errno, own);
}

static void errno_is_each_ones_own(void) {
    for (int i = 1; i < 20; i++) spawn(keep_errno, i);
    errno = ERANGE;
    resume(tasks);
    CHECK_EQ(errno, ERANGE);
    run_to_end();
}

static void idle_scheduler_sleeps(void) {
    enum { WAITERS = 1000 };
    MUST(pipe(ends));
    for (int i = 0; i < WAITERS; i++) spawn(read_x, ends[0]);
    run_for(500);
    CHECK_BETWEEN(rounds_run, 1, 200);
    for (int i = 0; i < WAITERS; i++) write_x(ends[1]);
    run_to_end();
}

static void count_and_yield(long times) {
    while (times--) yield();
}

static void yield_until_alone(long unused UNUSED) {
    while (tasks->next) yield();
}

static void busy_ones_beside_waiters(void) {
    enum { TURNS = 100000 };
    socket_pair(ends);
    spawn(read_x, ends[0]);
    spawn(count_and_yield, TURNS);
    REPEAT_UNTIL(!tasks->next, run_round()); /* naps would take longer than that allows */

    spawn(write_x_later, ends[1]);
    spawn(yield_until_alone, 0);
    run_to_end();
}

static void scheduler_sleeps_between_rounds(void) {
    socket_pair(ends);
    spawn(read_x, ends[0]);
    spawn(write_x_later, ends[1]);
    REPEAT_UNTIL(!tasks, (run_round(), sleep_fully(150)));
}

static atomic_bool handed_over;

static void *hand_over_later(void *unused) {
    settle();
    handed_over = true;
    return unused;
}

static void scheduler_takes_work_from_a_thread(void) {
    socket_pair(ends);
    spawn(read_x, ends[0]);
    pthread_t giver = START(hand_over_later, 0);
    REPEAT_UNTIL(handed_over, run_round());
    spawn(write_x, ends[1]);
    run_to_end();
    JOIN(giver);
}

static void scheduler_picks_unevenly(void) {
    struct task *all[20];
    for (int i = 0; i < COUNT(all); i++) all[i] = task_make(sleep_fully, 5 + i, USUAL_STACK);
    for (int left = COUNT(all); left;) {
        struct task *task = all[rand() % (1 + rand() % COUNT(all))];
        if (!task->finished) left -= resume(task);
    }
}

/* A context for each resume, and an end by setcontext. */

static ucontext_t *caller;

static void body_then_leave(void) {
    task_main();
    setcontext(caller);
}

static struct task *spawn_with_own_end(void (*body)(long), long argument) {
    struct task *task = task_make(body, argument, USUAL_STACK);
    makecontext(&task->context, body_then_leave, 0);
    return task;
}

NOINLINE static void resume_by_swap(struct task *task) {
    caller = map(sizeof *caller, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    MUST(swapcontext(caller, &task->context));
    MUST(munmap(caller, sizeof *caller));
}

NOINLINE static void resume_by_get_and_set(struct task *task) {
    ucontext_t here;
    volatile bool left = false;
    caller = &here;
    MUST(getcontext(&here));
    if (!left) {
        left = true;
        setcontext(&task->context);
    }
    caller = NULL;
}

static void run_pair_with(void (*resume_one)(struct task *)) {
    socket_pair(ends);
    struct task *pair[] = {spawn_with_own_end(read_x, ends[0]),
                           spawn_with_own_end(write_x_later, ends[1])};
    for (int turn = 0; !pair[0]->finished || !pair[1]->finished; turn ^= 1)
        if (!(running = pair[turn])->finished) resume_one(running);
}

static void context_for_each_resume(void) { run_pair_with(resume_by_swap); }
static void getcontext_and_setcontext(void) { run_pair_with(resume_by_get_and_set); }

/* Nesting */

static void drive_inner(long fd) {
    struct task *outer = running, *inner = task_make(read_x, fd, USUAL_STACK);
    ucontext_t here;
    inner->context.uc_link = &here;
    makecontext(&inner->context, task_main, 0);
    while (!inner->finished) {
        running = inner;
        MUST(swapcontext(&here, &inner->context));
        running = outer;
        yield();
    }
    sleep_among(2);
}

static void nested_waiters(void) {
    socket_pair(ends);
    spawn(drive_inner, ends[0]);
    spawn(drive_inner, ends[0]);
    run_for(300);
    CHECK_BETWEEN(rounds_run, 2, 1000);
    CHECK_EQ(write(ends[1], "xx", 2), 2);
    run_to_end();
}

static void schedule_inside(void) {
    for (int i = 0; i < 3; i++) spawn(sleep_among, 3);
    REPEAT_UNTIL(!tasks, (run_round(), sleep_fully(1)));
    begun = -1;
}

static void scheduler_is_a_coroutine(void) {
    ucontext_t outermost;
    struct task *task = task_make(NULL, 0, USUAL_STACK);
    task->context.uc_link = &outermost;
    makecontext(&task->context, schedule_inside, 0);
    MUST(swapcontext(&outermost, &task->context));
    CHECK_EQ(begun, -1);
}

/* Where there is nowhere to return to, a call blocks. */

static void successor_by_uc_link(void) {
    struct task *second = task_make(sleep_fully, 5, USUAL_STACK);
    struct task *first = task_make(NULL, 0, USUAL_STACK);
    first->context.uc_link = &second->context;
    makecontext(&first->context, (void (*)(void))getpid, 0);
    running = second;
    MUST(swapcontext(&scheduler, &first->context));
    CHECK(second->finished);
}

static void do_nothing_at_all(void) {}

NOINLINE static void run_on_a_local_stack(void) {
    char stack[USUAL_STACK];
    ucontext_t context;
    MUST(getcontext(&context));
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    context.uc_link = &scheduler;
    makecontext(&context, do_nothing_at_all, 0);
    MUST(swapcontext(&scheduler, &context));
}

NOINLINE static void sleep_deep_in_the_stack(void) {
    volatile char depth[USUAL_STACK / 2];
    depth[0] = 0;
    sleep_fully(5 + depth[0]);
    begun += depth[0];
}

static void thread_reuses_a_finished_stack(void) {
    run_on_a_local_stack();
    CHECK_EQ(begun++, 0);
    sleep_deep_in_the_stack();
}

static jmp_buf inside, outside;

static void enter_by_longjmp(long ms) {
    if (!setjmp(inside)) longjmp(outside, 1);
    sleep_fully(ms);
    longjmp(outside, 2);
}

static void switches_by_longjmp(void) {
    switch (setjmp(outside)) {
    case 0: resume(spawn(enter_by_longjmp, 5)); FAIL("returned to a stale context");
    case 1: longjmp(inside, 1);
    default: break;
    }
}

/* Small stacks */

static void use_each_family(long fd) {
    struct timeval moment = {0, 1000};
    fd_set set;
    char byte;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    begun += usleep(1000) == 0;
    begun += select(fd + 1, &set, NULL, NULL, &moment) >= 0;
    begun += poll(&(struct pollfd){fd, POLLIN, 0}, 1, 1) >= 0;
    begun += read(fd, &byte, 1) == 1;
}

static void little_stack_is_used(void) {
    enum { MOST_USED = 1536, PAINT = 0x5a };
    socket_pair(ends);
    write_x(ends[1]);
    use_each_family(ends[0]); /* the program's own lazy binding */

    struct task *task = task_make(use_each_family, ends[0], PAGE);
    char *stack = task->context.uc_stack.ss_sp;
    memset(stack, PAINT, PAGE - 128);
    for (double end = now_ms() + 50; now_ms() < end;) CHECK(!resume(task));
    write_x(ends[1]);
    REPEAT_UNTIL(resume(task), (void)0);
    CHECK_EQ(begun, 8);

    int untouched = 0;
    while (stack[untouched] == PAINT) untouched++;
    CHECK_BETWEEN(PAGE - untouched, 1, MOST_USED);
}

MAIN_OF_SCENES(SCENE(hundred_sleepers), SCENE(more_sleepers_than_first_records),
               SCENE(errno_is_each_ones_own), SCENE(idle_scheduler_sleeps),
               SCENE(busy_ones_beside_waiters), SCENE(scheduler_sleeps_between_rounds),
               SCENE(scheduler_takes_work_from_a_thread), SCENE(scheduler_picks_unevenly),
               SCENE(context_for_each_resume), SCENE(getcontext_and_setcontext),
               SCENE(nested_waiters), SCENE(scheduler_is_a_coroutine), SCENE(successor_by_uc_link),
               SCENE(thread_reuses_a_finished_stack), SCENE(switches_by_longjmp),
               SCENE(little_stack_is_used))
