/* Loads libcaller0.so and libcaller100.so, which need copies of definer.c with those marks. It
 * finds them by its own run path, which only works while it is dlopen's caller. */
#include "../observing.h"
#include "protections.h"

/* JOIN needs a newer glibc than some that this runs on. */
static void join(pthread_t thread) { CHECK_EQ(pthread_join(thread, NULL), 0); }

static void *load_and_call(long mark, int flags) {
    char name[32];
    snprintf(name, sizeof name, "libcaller%ld.so", mark);
    void *library = must_open(name, flags);
    ((void (*)(long))must_find(library, "call_all"))(mark);
    long (*old)(long) = dlvsym(library, "versioned", "OLD");
    CHECK_FOREIGN_CALLS(1, CHECK_EQ(old(10), 13 + mark));
    return library;
}

static void *reload_often(void *mark) {
    for (int round = 0; round < 100; round++) {
        void *library = must_open(mark ? "libdefiner100.so" : "libdefiner0.so", RTLD_LAZY);
        long (*indirect)(long) = must_find(library, "indirect");
        CHECK_EQ(indirect(10), 12 + (long)mark);
        CHECK_EQ(dlclose(library), 0);
    }
    return NULL;
}

static void reload_in_threads(void) {
    pthread_t threads[4];
    for (int i = 0; i < COUNT(threads); i++) threads[i] = START(reload_often, i % 2 * 100);
    for (int i = 0; i < COUNT(threads); i++) join(threads[i]);
}

int main(void) {
    static const int modes[] = {RTLD_LAZY, RTLD_NOW, RTLD_LAZY | RTLD_DEEPBIND,
                                RTLD_NOW | RTLD_DEEPBIND};
    join(START(do_nothing, 0));
    /* The order alternates, so that each library comes back where the other was. */
    for (int i = 0; i < COUNT(modes); i++) {
        void *first = load_and_call(i % 2 * 100, modes[i]);
        void *second = load_and_call(100 - i % 2 * 100, modes[i]);
        check_no_page_is_writable_and_executable();
        CHECK_EQ(dlclose(first), 0);
        CHECK_EQ(dlclose(second), 0);
        CHECK(dlopen("libdefiner0.so", RTLD_LAZY | RTLD_NOLOAD) == NULL);
    }
    CHECK_FOREIGN_CALLS(400, reload_in_threads());
    load_and_call(0, RTLD_LAZY | RTLD_GLOBAL);
    return passed();
}
