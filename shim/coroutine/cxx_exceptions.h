/* C++ keeps the exceptions that are being thrown or caught in a stack for each thread. A coroutine
 * that waits inside a `catch` takes its own along, or the next to leave one would free it. */
#pragma once

/* The ABI's __cxa_eh_globals. */
struct cxx_exceptions {
    void *caught;
    unsigned uncaught;
};

void cxx_exceptions_find(void);

/* The calling thread's, or NULL if the program started without a C++ library. */
struct cxx_exceptions *cxx_exceptions_of_thread(void);
