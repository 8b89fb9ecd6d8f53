/* A thread started before any library's constructor has run, and one started by a constructor
 * inside dlopen, work like any other. A destructor can join its thread, in dlclose and at exit. */
#include "scenes.h"
#include <dlfcn.h>

static int ends[2];
static struct errand *reader;

static void start_early(void) {
    MUST(pipe(ends));
    reader = begin(read_one, ends[0]);
}

__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = start_early;

int main(void) {
    put_byte(ends[1], 'x');
    CHECK_EQ(finish(reader), 'x');
    for (int load = 0; load < 3; load++) {
        void *plugin = dlopen("libthread_plugin.so", RTLD_NOW);
        if (!plugin) FAIL("wanted the plugin to load, got \"%s\"", dlerror());
        long (*twice)(long) = dlsym(plugin, "plugin_double");
        CHECK_EQ(twice(load), 2 * load);
        if (load < 2) CHECK_EQ(dlclose(plugin), 0);
    }
    return passed();
}
