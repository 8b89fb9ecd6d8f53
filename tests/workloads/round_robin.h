/* The simplest scheduler of ucontext coroutines: one thread resumes each in turn. */
#pragma once
#include "workload.h"
#include <stdbool.h>
#include <ucontext.h>

enum { COROUTINE_STACK = 64 * 1024 };

struct coroutine {
    ucontext_t context;
    void (*body)(long);
    long argument;
    bool finished;
    struct coroutine *next;
    char stack[COROUTINE_STACK];
};

static ucontext_t scheduler;
static struct coroutine *coroutines, *running;

static inline void coroutine_main(void) {
    running->body(running->argument);
    running->finished = true;
}

static inline void coroutine_start(void (*body)(long), long argument) {
    struct coroutine *volatile fresh = malloc(sizeof *fresh); /* getcontext may return twice */
    require(fresh != NULL, "memory for a coroutine");
    getcontext(&fresh->context);
    fresh->context.uc_stack = (stack_t){.ss_sp = fresh->stack, .ss_size = sizeof fresh->stack};
    fresh->context.uc_link = &scheduler;
    makecontext(&fresh->context, coroutine_main, 0);
    fresh->body = body;
    fresh->argument = argument;
    fresh->finished = false;
    fresh->next = NULL;

    struct coroutine **last = &coroutines;
    while (*last) last = &(*last)->next;
    *last = fresh;
}

static inline void coroutine_yield(void) { swapcontext(&running->context, &scheduler); }

static inline void coroutines_run_to_end(void) {
    static struct coroutine **link;
    while (coroutines) {
        for (link = &coroutines; (running = *link);) {
            swapcontext(&scheduler, &running->context);
            if (running->finished) {
                *link = running->next;
                free(running);
            } else {
                link = &running->next;
            }
        }
    }
}
