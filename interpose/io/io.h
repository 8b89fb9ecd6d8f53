/* interpose/io: calls on sockets, pipes, terminals and other descriptors that wait for another
 * party. Where it can, a call is tried without blocking, and waits in the netpoller between tries.
 * It uses interpose/file and below.
 *
 * The tries together have the result that one blocking call would have had.
 *
 *   transfer.c    read, write, recv and send; stream.c, untriable.c and streak.c have their cases
 *   batch.c       recvmmsg and sendmmsg
 *   splice.c      sendfile, splice and tee
 *   socket.c      accept and connect
 *   poll.c        poll and select; epoll.c has epoll, and polling.c what the three share
 *   try.c         the same calls, made by a coroutine */
#pragma once
#include "interpose/fd/fd.h"

/* The handlers that calls.def names. */
handler call_close, call_close_range, call_dup, call_dup_to, call_fcntl, call_ioctl, call_flock;
handler call_pipe, call_create_event, call_create_other;
handler call_read, call_write, call_receive, call_send;
handler call_socket, call_socketpair, call_accept, call_connect, call_setsockopt, call_shutdown;
handler call_recvmmsg, call_sendmmsg, call_sendfile, call_splice;
handler call_poll, call_select, call_epoll_wait, call_epoll_ctl;
handler call_io_uring_setup, call_io_uring_register, call_io_uring_enter, call_io_pgetevents;

/* REQUEST_TRY_CALL and REQUEST_AWAIT_BELL. */
long io_try(struct thread *t, uintptr_t tried_call);
long io_await_bell(struct thread *t, nanos length, uint32_t heard);
