/* Turns yield mode on. */
#include "shim/coroutine/coroutine.h"
#include "shim/coroutine/cxx_exceptions.h"
#include "shim/coroutine/handlers.h"
#include "shim/coroutine/redirect.h"
#include "shim/coroutine/tag.h"
#include "shim/foreign/rebind.h"
#include "shim/load/load.h"
#include "shim/yield/cxx_streams.h"
#include "shim/yield/yield.h"
#include <dlfcn.h>
#include <errno.h>

/* Nothing yields until the switches are followed, so they come last. */
static const struct redirect *const tables[] = {
    yield_lock_redirects,  yield_handler_redirects, yield_descriptor_redirects,
    yield_sleep_redirects, yield_switch_redirects,
};

static bool apply(const struct redirect *redirect) {
    static void *unused;
    if (rebind(redirect->name, redirect->replacement, redirect->real ? redirect->real : &unused))
        return true;
    if (dlsym(RTLD_DEFAULT, redirect->name)) return false;

    dlerror(); /* a function of C++ or of a later glibc, and no error of the program's */
    return true;
}

static void start(void) {
    if (!tag_start() || !hosts_start()) {
        say("BARROW_COROUTINES=yield cannot start for lack of memory; coroutines will block");
        return;
    }
    cxx_streams_find();
    cxx_exceptions_find();
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct redirect *redirect = tables[i]; redirect->name; redirect++) {
            if (apply(redirect)) continue;
            say("BARROW_COROUTINES=yield cannot redirect %s; coroutines will block",
                redirect->name);
            return;
        }
    }
    yield_adopt_handlers();
}

void coroutines_start(void) {
    int error = errno;
    start();
    errno = error;
}
