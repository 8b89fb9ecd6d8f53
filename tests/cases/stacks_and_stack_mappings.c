/* Reused thread stacks have the size and guard that were asked for. The program's own MAP_STACK
 * mappings start zeroed, and obey mprotect, madvise and munmap like any other memory. */
#include "scenes.h"

enum { RW = PROT_READ | PROT_WRITE, KIB = 1024 };

static int probe[2];
static size_t wanted_size, wanted_guard;

static bool readable(const char *address) {
    if (write(probe[1], address, 1) != 1) return false;
    get_byte(probe[0]);
    return true;
}

static void *inspect(void *argument UNUSED) {
    pthread_attr_t own;
    char *low;
    size_t size, guard;
    CHECK_EQ(pthread_getattr_np(pthread_self(), &own), 0);
    pthread_attr_getstack(&own, (void **)&low, &size);
    pthread_attr_getguardsize(&own, &guard);
    pthread_attr_destroy(&own);
    CHECK(size >= wanted_size - PAGE && guard >= wanted_guard);
    for (size_t offset = 1; offset <= guard; offset += PAGE) CHECK(!readable(low - offset));
    for (int page = 0; page < 8; page++) ((volatile char *)low)[page * PAGE] = 1;
    return NULL;
}

static void check_own_mapping(size_t size) {
    unsigned char resident;
    char *memory = map(size, PROT_NONE, MAP_PRIVATE | MAP_STACK), *last = memory + size - 1;
    CHECK(!readable(memory) && !readable(last));
    MUST(mprotect(memory + PAGE, size - PAGE, RW)); /* as glibc does */
    CHECK(!readable(memory));
    CHECK(memory[PAGE] == 0 && *last == 0);
    memory[PAGE] = *last = 1;
    MUST(mprotect(memory, PAGE, RW));
    memory[0] = 2;
    MUST(mprotect(memory, PAGE, PROT_NONE));
    CHECK(!readable(memory));
    MUST(mprotect(memory, PAGE, PROT_READ));
    CHECK_EQ(memory[0], 2);
    MUST(madvise(memory + PAGE, PAGE, MADV_DONTNEED));
    CHECK_EQ(memory[PAGE], 0);
    MUST(munmap(memory, size));
    CHECK_FAILS(mincore(memory, PAGE, &resident), ENOMEM);
}

int main(void) {
    size_t sizes[] = {128 * KIB, 8192 * KIB, 192 * KIB, 49152 * KIB},
           guards[] = {PAGE, 0, 16 * PAGE};
    MUST(pipe(probe));
    for (int round = 0; round < 36; round++) {
        pthread_t thread;
        pthread_attr_t attributes;
        wanted_size = sizes[round % COUNT(sizes)];
        wanted_guard = guards[round % COUNT(guards)];
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, wanted_size);
        pthread_attr_setguardsize(&attributes, wanted_guard);
        CHECK_EQ(pthread_create(&thread, &attributes, inspect, NULL), 0);
        JOIN(thread);
        check_own_mapping(wanted_size + wanted_guard);
    }
    return passed();
}
