/* interpose/process: calls about the process and its threads as a whole: starting and ending them,
 * sending them signals, their clocks, and their sandboxes. These touch a little of everything, so
 * this folder may use all the others.
 *
 * A new thread is a G. A new process is an ordinary one, in which barrow lies dormant. */
#pragma once
#include "interpose/call/call.h"

#include <linux/sched.h>

/* `stack` is the child's stack pointer, or 0 for the parent's. */
long process_create(struct thread *t, struct clone_args request, uintptr_t stack);

NORETURN void process_exit(int status);

/* Replaces the handler of the call that is beginning, unless the G's filters allow it. */
void seccomp_judge(struct thread *t);

/* Fits the first G to the filters from before barrow woke. */
void seccomp_adopt(struct thread *t);

/* PR_SET_SECCOMP. */
long seccomp_prctl(struct thread *t);

/* The handlers that calls.def names. */
handler call_clone, call_exit, call_exec, call_exit_group, call_wait_for_child, call_request;
handler call_gettid, call_set_tid_address, call_set_robust_list, call_get_robust_list, call_rseq;
handler call_prctl, call_arch_prctl, call_seccomp, call_perf_event_open, call_pidfd_open;
handler call_nanosleep, call_clock_nanosleep, call_sched_yield, call_clock_gettime, call_getrusage;
handler call_sigpending, call_pause, call_sigsuspend, call_sigtimedwait, call_signalfd;
handler call_tkill, call_tgsigqueueinfo, call_kill, call_timer_create;
