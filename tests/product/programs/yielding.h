/* What the programs that test BARROW_COROUTINES=yield share: a round-robin scheduler for each
 * thread, and a table of scenes. PROGRAM lists the scenes, and PROGRAM SCENE runs one. Most scenes
 * would hang on Linux, since one coroutine waits for what a later one does. */
#pragma once
#include "check.h"
#include <ucontext.h>

enum { USUAL_STACK = 64 * 1024, PAGE = 4096 };

struct task {
    ucontext_t context;
    void (*body)(long);
    long argument;
    bool finished;
    size_t mapped;
    struct task *next;
};

static __thread ucontext_t scheduler;
static __thread struct task *tasks, *last_task, *running;
static __thread long rounds_run;

static inline void task_main(void) {
    struct task *self = running;
    self->body(self->argument);
    self->finished = true;
}

/* One mapping holds the task and its stack, so that touching either after task_free faults. */
NOINLINE UNUSED static struct task *task_make(void (*body)(long), long argument, size_t stack) {
    size_t mapped = PAGE + stack;
    struct task *volatile task = map(mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    *task = (struct task){.body = body, .argument = argument, .mapped = mapped};
    MUST(getcontext(&task->context));
    task->context.uc_stack = (stack_t){.ss_sp = (char *)task + PAGE, .ss_size = stack};
    task->context.uc_link = &scheduler;
    makecontext(&task->context, task_main, 0);
    return task;
}

static inline void task_free(struct task *task) { MUST(munmap(task, task->mapped)); }

static inline struct task *enlist(struct task *task) {
    *(tasks ? &last_task->next : &tasks) = task;
    return last_task = task;
}

static inline struct task *spawn(void (*body)(long), long argument) {
    return enlist(task_make(body, argument, USUAL_STACK));
}

/* Returns whether the task has finished. */
NOINLINE UNUSED static bool resume(struct task *task) {
    running = task;
    MUST(swapcontext(&scheduler, &task->context));
    return task->finished;
}

NOINLINE UNUSED static void yield(void) { MUST(swapcontext(&running->context, &scheduler)); }

static inline void run_round(void) {
    struct task *previous = NULL;
    for (struct task **link = &tasks, *task; (task = *link);) {
        if (!resume(task)) {
            previous = task;
            link = &task->next;
            continue;
        }
        *link = task->next;
        if (task == last_task) last_task = previous;
        task_free(task);
    }
    rounds_run++;
}

static inline void run_to_end(void) { REPEAT_UNTIL(!tasks, run_round()); }

static inline void run_for(long ms) {
    for (double end = now_ms() + ms; now_ms() < end;) run_round();
}

static inline void socket_pair(int ends[2]) { MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends)); }

/* Bodies, whose argument is a descriptor or milliseconds. */
static inline void read_x(long fd) { CHECK_EQ(get_byte(fd), 'x'); }
static inline void write_x(long fd) { put_byte(fd, 'x'); }

static inline void write_x_later(long fd) {
    sleep_ms(20);
    write_x(fd);
}

static inline void sleep_fully(long ms) {
    double began = now_ms();
    CHECK_EQ(usleep(ms * 1000), 0);
    CHECK_TOOK(began, ms);
}

struct scene {
    const char *name;
    void (*run)(void);
};

#define SCENE(function)                                                                            \
    { #function, function }

#define MAIN_OF_SCENES(...)                                                                        \
    int main(int argc, char **argv) {                                                              \
        static const struct scene scenes[] = {__VA_ARGS__};                                        \
        return run_scene(scenes, COUNT(scenes), argc > 1 ? argv[1] : NULL);                        \
    }

static inline int run_scene(const struct scene *scenes, int count, const char *name) {
    for (int i = 0; i < count; i++) {
        if (!name) {
            puts(scenes[i].name);
        } else if (!strcmp(name, scenes[i].name)) {
            scenes[i].run();
            return passed();
        }
    }
    if (name) FAIL("no scene is called %s", name);
    return 0;
}
