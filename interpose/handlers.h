/* The handlers that calls.def names, by file. */
#pragma once
#include "interpose/thread.h"

typedef long handler(struct thread *t);

/* call.c */
handler call_quick, call_may_wait;

/* thread.c, identity.c, process.c and request.c */
handler call_clone, call_exit;
handler call_gettid, call_set_tid_address, call_set_robust_list, call_get_robust_list, call_rseq;
handler call_exec, call_exit_group;
handler call_request;

/* attributes.c and ptrace.c */
handler call_change_state, call_unshare, call_setns, call_personality, call_set_mempolicy;
handler call_ptrace, call_keys, call_perf_event_open, call_pidfd_open;
handler call_about_thread, call_about_process;

/* scheduling.c, prctl.c, credentials.c and seccomp.c */
handler call_set_scheduling, call_get_scheduling;
handler call_prctl, call_arch_prctl;
handler call_set_id, call_set_file_id, call_capabilities;
handler call_seccomp;

/* proc_view.c */
handler call_proc_view;

/* async_io.c */
handler call_io_uring_setup, call_io_uring_register, call_io_uring_enter, call_io_pgetevents;

/* futex.c and time.c */
handler call_futex, call_futex_waitv, call_futex_wake, call_futex_wait, call_futex_requeue;
handler call_nanosleep, call_clock_nanosleep, call_sched_yield, call_clock_gettime, call_getrusage;

/* signal_*.c */
handler call_sigaction, call_sigaltstack, call_sigreturn, call_sigprocmask, call_sigpending;
handler call_pause, call_sigsuspend, call_sigtimedwait, call_signalfd, call_wait_for_child;
handler call_tkill, call_tgsigqueueinfo, call_kill, call_timer_create, call_timer_change;

/* memory.c */
handler call_memory, call_mmap, call_munmap, call_mprotect, call_mremap, call_madvise;
handler call_attach_memory;

/* descriptor_calls.c */
handler call_close, call_close_range, call_dup, call_dup_to, call_fcntl, call_ioctl, call_flock;
handler call_pipe, call_create_event;

/* transfer.c, socket.c and poll.c */
handler call_read, call_write, call_receive, call_send;
handler call_socket, call_socketpair, call_accept, call_connect, call_setsockopt;
handler call_recvmmsg, call_sendmmsg, call_sendfile, call_splice;
handler call_poll, call_select, call_epoll_wait, call_epoll_ctl;

/* file.c */
handler call_file, call_file_read, call_path, call_open, call_chdir;
