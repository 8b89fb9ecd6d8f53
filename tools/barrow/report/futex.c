#include "report/futex.h"

#include <linux/futex.h>
#include <pthread.h>
#include <string.h>

enum { CONTENDED = 2, WRITE_LOCKED = 3 }; /* the values that glibc's locks wait on */

/* libc's exported functions have names even when it is stripped. */
static bool is_inside(const struct stack *stack, const char *part_of_name) {
    for (size_t i = 0; i < stack->depth && stack->frames[i]->system; i++)
        if (strstr(stack->frames[i]->function, part_of_name)) return true;
    return false;
}

static pid_t tid_at(const struct process *process, uint64_t address) {
    uint32_t word = 0;
    process_read_some(process, address, &word, sizeof word);
    return (pid_t)(word & FUTEX_TID_MASK);
}

/* Readers wait on one word for the writing to end. The first writer waits on that too, for the
 * readers to leave, and other writers on the next word. */
static void find_rwlock(const struct process *process, struct futex_wait *wait, uint32_t value,
                        bool to_write) {
#define IN_RWLOCK(field) offsetof(pthread_rwlock_t, __data.field)
    uint64_t word = wait->address % _Alignof(pthread_rwlock_t);
    if (word == IN_RWLOCK(__writers_futex) % _Alignof(pthread_rwlock_t))
        wait->address -= IN_RWLOCK(__writers_futex);
    else if (to_write || value == WRITE_LOCKED)
        wait->address -= IN_RWLOCK(__wrphase_futex);
    wait->owner = tid_at(process, wait->address + IN_RWLOCK(__cur_writer));
}

/* A stream's lock is followed by a count and its owner's pthread_t. That points to itself, which
 * proves the guess, and has had the thread's id at the same place since glibc 2.4. */
static pid_t owner_of_stream_lock(const struct process *process, uint64_t address) {
    enum { OWNER = 8, SELF = 16, TID = 0x2d0 };
    uint64_t owner = 0, self = 0;
    process_read_some(process, address + OWNER, &owner, sizeof owner);
    if (owner) process_read_some(process, owner + SELF, &self, sizeof self);
    return owner && self == owner ? tid_at(process, owner + TID) : 0;
}

struct futex_wait futex_wait_of(const struct process *process, const struct call *call,
                                const struct stack *stack) {
    static const char *const others[][2] = {{"pthread_cond_", "condition variable"},
                                            {"sem_", "semaphore"},
                                            {"barrier", "barrier"},
                                            {"pthread_once", "pthread_once"},
                                            {"__cxa_guard_acquire", "initialisation guard"}};
    if (call->kind != CALL_FUTEX) return (struct futex_wait){0};
    struct futex_wait wait = {.kind = "futex", .address = call->arg[0], .timed = call->arg[3] != 0};
    uint32_t operation = (uint32_t)call->arg[1] & (uint32_t)FUTEX_CMD_MASK;
    uint32_t value = (uint32_t)call->arg[2];
    bool in_mutex = is_inside(stack, "pthread_mutex_") || is_inside(stack, "pthread_cond_");
    if (operation == FUTEX_LOCK_PI || (in_mutex && value & FUTEX_WAITERS)) {
        wait.kind = "mutex"; /* priority-inheriting or robust: the word is the owner */
        wait.is_lock = true;
        wait.owner = tid_at(process, wait.address);
    } else if (value == CONTENDED &&
               (in_mutex && (operation == FUTEX_WAIT || is_inside(stack, "pthread_mutex_")))) {
        wait.kind = "mutex";
        wait.is_lock = true;
        wait.owner = tid_at(process, wait.address + offsetof(pthread_mutex_t, __data.__owner));
    } else if (is_inside(stack, "pthread_rwlock_")) {
        wait.kind = "rwlock";
        wait.is_lock = true;
        find_rwlock(process, &wait, value, is_inside(stack, "wrlock"));
    } else if (call->arg[1] == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) && value > 0 &&
               stack->depth && stack->frames[0]->system && !is_inside(stack, "pthread_cond_")) {
        /* pthread_join jumps to a function that a stripped libc does not name. */
        wait.is_join = true;
        wait.owner = (pid_t)value;
    } else if (value == CONTENDED && operation == FUTEX_WAIT && !is_inside(stack, "barrier") &&
               !is_inside(stack, "pthread_once")) {
        /* stdio's, malloc's, or one built the same way */
        if (stack->depth && stack->frames[0]->system)
            wait.owner = owner_of_stream_lock(process, wait.address);
        wait.kind = wait.owner ? "stdio lock" : "lock";
        wait.is_lock = true;
    } else {
        for (size_t i = 0; i < COUNT_OF(others); i++)
            if (is_inside(stack, others[i][0])) wait.kind = others[i][1];
        wait.is_lock = is_inside(stack, "pthread_once") || is_inside(stack, "__cxa_guard_acquire");
    }
    return wait;
}
