/* BARROW_COROUTINES=yield: a ucontext coroutine that would block returns to the context that
 * resumed it, and goes on when it is next resumed and ready. This is ordinary code, which may call
 * libc. It runs on the program's stacks, which may be tiny, and allocates only with mmap.
 *
 *   switches.c    follows swapcontext and its kin: who runs, and who resumed it
 *   *_calls.c     the blocking calls, each as "try, wait, try again"
 *   wait.c        one wait, as the coroutine sees it
 *   waiters.c     the same wait, as its thread sees it; interests.c watches the descriptors
 *   rounds.c      looks for ready waiters once a round, and sleeps when there are none */
#pragma once

/* Redirects the program's calls. Until then nothing in this folder runs. */
void coroutines_start(void);
