/* A program may free or reuse a waiting coroutine. Nothing of it is touched or kept. */
#include "yielding.h"

enum { WARM_UP = 5000, ABANDONED = 40000, MOST_GROWTH_KIB = 1024 };

static long resident_kib(void) {
    char text[200];
    int fd = MUST(open("/proc/self/statm", O_RDONLY));
    long pages = atol(strchr(read_text(fd, text, sizeof text), ' '));
    close(fd);
    return pages * PAGE / 1024;
}

static int open_descriptors(void) {
    int count = 0;
    for (int fd = 0; fd < 2048; fd++) count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void check_nothing_grows(void (*abandon_one)(void), int times) {
    for (int i = 0; i < WARM_UP; i++) abandon_one();
    long memory = resident_kib();
    int descriptors = open_descriptors();
    for (int i = 0; i < times; i++) abandon_one();
    CHECK(resident_kib() - memory < MOST_GROWTH_KIB);
    CHECK_EQ(open_descriptors(), descriptors);
}

static void abandon(void (*body)(long), long argument) {
    struct task *task = task_make(body, argument, USUAL_STACK);
    CHECK(!resume(task));
    task_free(task);
}

static int ends[2];

static void abandon_reader_and_sleeper(void) {
    abandon(read_x, ends[0]);
    abandon(sleep_fully, 1000);
}

static void freed_while_waiting(void) {
    socket_pair(ends);
    check_nothing_grows(abandon_reader_and_sleeper, ABANDONED);

    /* The dead take neither the data nor the wake-up of the living. */
    spawn(read_x, ends[0]);
    spawn(write_x_later, ends[1]);
    run_to_end();
}

static void abandon_connection(void) {
    char byte;
    socket_pair(ends);
    abandon(read_x, ends[0]);
    MUST(close(ends[0]));
    CHECK_EQ(recv(ends[1], &byte, 1, MSG_DONTWAIT), 0);
    MUST(close(ends[1]));
}

static void freed_and_closed(void) { check_nothing_grows(abandon_connection, ABANDONED / 2); }

static void context_made_anew(void) {
    socket_pair(ends);
    struct task *task = task_make(read_x, ends[0], USUAL_STACK);
    CHECK(!resume(task));
    task->body = write_x;
    task->argument = ends[0];
    makecontext(&task->context, task_main, 0);
    CHECK(resume(task));
    read_x(ends[1]);
}

static void the_rest_still_sleep(void) {
    socket_pair(ends);
    for (int i = 0; i < 100; i++) abandon(read_x, ends[0]);
    write_x(ends[1]);
    spawn(sleep_fully, 500);
    run_to_end();
    CHECK_BETWEEN(rounds_run, 2, 10000);
}

static void *abandon_and_end(void *unused) {
    abandon(read_x, ends[0]);
    return unused;
}

static void abandon_with_a_thread(void) { JOIN(START(abandon_and_end, 0)); }

static void thread_ends_with_waiters(void) {
    socket_pair(ends);
    check_nothing_grows(abandon_with_a_thread, 2000);
}

MAIN_OF_SCENES(SCENE(freed_while_waiting), SCENE(freed_and_closed), SCENE(context_made_anew),
               SCENE(the_rest_still_sleep), SCENE(thread_ends_with_waiters))
