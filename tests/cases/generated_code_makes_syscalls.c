/* Generated code can make system calls that block, reads back as it was written, and does what it
 * now says after being rewritten, in anonymous memory or through a second view of a file. */
#include "scenes.h"

typedef long generated(long, const void *, long);

static unsigned char *writable, *executable;
static unsigned char code[] = {0xb8, 0, 0, 0, 0, 0x0f, 0x05, 0xc3}; /* mov $N, %eax; syscall; ret */

static void generate(int number) {
    memcpy(code + 1, &number, sizeof number);
    if (writable == executable) MUST(mprotect(writable, PAGE, PROT_READ | PROT_WRITE));
    memcpy(writable, code, sizeof code);
    if (writable == executable && mprotect(writable, PAGE, PROT_READ | PROT_EXEC) != 0)
        skip("may not generate code");
}

static long run(long fd) {
    char byte = 'x';
    return ((generated *)executable)(fd, &byte, 1);
}

static void exercise(void) {
    int ends[2];
    struct errand *readers[CROWD];
    MUST(pipe(ends));
    for (int round = 0; round < 3; round++) {
        generate(SYS_gettid);
        for (int i = 0; i < 200; i++) CHECK_EQ(run(0), gettid());
        CHECK(memcmp(executable, code, sizeof code) == 0);
        generate(SYS_read);
        for (int i = 0; i < CROWD; i++) readers[i] = begin(run, ends[0]);
        for (int i = 0; i < CROWD; i++) put_byte(ends[1], 'x');
        for (int i = 0; i < CROWD; i++) CHECK_EQ(finish(readers[i]), 1);
        generate(100000);
        CHECK_EQ(run(0), -ENOSYS);
    }
}

int main(void) {
    become_threaded();
    writable = executable = map(PAGE, PROT_NONE, MAP_PRIVATE);
    exercise();
    int fd = MUST(memfd_create("code", 0));
    MUST(ftruncate(fd, PAGE));
    writable = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    executable = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    if (executable != MAP_FAILED) exercise();
    return passed();
}
