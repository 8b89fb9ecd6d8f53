/* shim/yield: BARROW_COROUTINES=yield. It replaces the program's blocking calls, so that a ucontext
 * coroutine that would block returns to the context that resumed it, and goes on when it is next
 * resumed and ready. This is ordinary code. It uses shim/coroutine and below.
 *
 * Outside a coroutine each call is the one that it replaces. */
#pragma once

/* Redirects the program's calls. Until then nothing in this folder runs. */
void coroutines_start(void);
