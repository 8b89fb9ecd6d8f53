/* A library with its own syscall instructions blocks only its callers, who all arrive at once, each
 * time it is loaded. Its file is never changed, and no mapping stays both writable and executable.
 */
#include "scenes.h"
#include <dlfcn.h>

static long (*plugin_read)(long, void *, long);
static pthread_barrier_t barrier;
static int ends[2];

static void *read_some(void *argument UNUSED) {
    char byte;
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 10; i++) CHECK_EQ(plugin_read(ends[0], &byte, 1), 1);
    CHECK_EQ(plugin_read(-1, &byte, 1), -EBADF);
    return NULL;
}

static void check_no_writable_code(void) {
    static char text[1 << 20];
    char *found = strstr(read_file("/proc/self/maps", text, sizeof text), " rwx");
    if (found) FAIL("wanted no writable code, got%.100s", found);
}

static unsigned long checksum(const char *path) {
    unsigned long sum = 0;
    FILE *file = fopen(path, "r");
    CHECK(file != NULL);
    for (int byte; (byte = getc(file)) != EOF;) sum = sum * 31 + byte;
    fclose(file);
    return sum;
}

int main(void) {
    pthread_t threads[CROWD];
    become_threaded();
    MUST(pipe(ends));
    pthread_barrier_init(&barrier, NULL, CROWD);
    for (int load = 0; load < 10; load++) {
        Dl_info info;
        void *plugin = dlopen("libsyscall_plugin.so", RTLD_NOW);
        if (!plugin) FAIL("wanted the plugin to load, got \"%s\"", dlerror());
        plugin_read = dlsym(plugin, "plugin_read");
        CHECK(dladdr(plugin_read, &info));
        unsigned long before = checksum(info.dli_fname);
        START_ALL(threads, read_some);
        sleep_ms(3);
        for (int i = 0; i < 10 * CROWD; i++) put_byte(ends[1], 'x');
        JOIN_ALL(threads);
        check_no_writable_code();
        CHECK_EQ(checksum(info.dli_fname), before);
        CHECK_EQ(dlclose(plugin), 0);
        if (load % 2) map(5 * PAGE, PROT_NONE, MAP_PRIVATE); /* the next load lands elsewhere */
    }
    return passed();
}
