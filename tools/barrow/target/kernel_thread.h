/* What /proc tells of one kernel thread, without disturbing it. */
#pragma once
#include "target/process.h"

enum { NO_CALL = -1 };
/* Offsets from a thread pointer, which is the pthread_t. */
enum { GLIBC_PTHREAD_SELF = 0x10, GLIBC_PTHREAD_TID = 0x2d0 };

struct kernel_call {
    bool running;                      /* or waiting for a processor; nothing else is known */
    long number;                       /* NO_CALL if it is blocked outside one, or stopped */
    struct barrow_registers registers; /* only the arguments, rsp and rip */
};

/* Once a thread has been stopped, as gcore does, a wait with a timeout goes on as restart_syscall.
 * Gives the call that its arguments fit. */
long kernel_call_resumed(long number, const uint64_t arg[6]);

struct kernel_stat {
    char name[16];
    char state; /* as in ps */
    pid_t parent;
    bool is_a_fork; /* of a first thread: it has executed no program since */
    int cpu;
    int64_t cpu_time, age;
};

/* Each is false if the thread has exited. */
bool kernel_thread_call(const struct process *process, pid_t tid, struct kernel_call *call);
bool kernel_thread_stat(const struct process *process, pid_t tid, struct kernel_stat *stat);

bool kernel_call_equal(const struct kernel_call *a, const struct kernel_call *b);

struct kernel_schedule {
    int64_t cpu_time, last_ran; /* each may be UNKNOWN_TIME */
    int64_t delay;              /* how long it has been ready to run, in all, without a processor */
    uint64_t sleeps;            /* how often it has left its processor by its own choice */
};

struct kernel_schedule kernel_thread_schedule(const struct process *process, pid_t tid);
/* How long a sleeping thread has been off its processor, or UNKNOWN_TIME. */
int64_t kernel_schedule_asleep_for(const struct kernel_schedule *schedule, int cpu);
int64_t kernel_thread_asleep_for(const struct process *process, pid_t tid, int cpu);
/* The function of the kernel's in which it sleeps, or "0". */
const char *kernel_thread_sleeps_in(const struct process *process, pid_t tid);
bool kernel_thread_waits_in_fifo(const struct process *process, pid_t tid);

/* Between our ids and those of the process's namespace, which its memory holds. 0 if unknown. */
pid_t kernel_thread_inner_id(const struct process *process, pid_t tid);
pid_t kernel_thread_outer_id(const struct process *process, pid_t inner);
