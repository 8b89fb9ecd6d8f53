/* A program that reads glibc's restartable sequence finds it registered on every thread, with that
 * thread's processor in it, and a second registration is refused. */
#include "scenes.h"
#include <sched.h>

extern const long sequence_offset __asm__("__rseq_offset") __attribute__((weak));
extern const unsigned sequence_size __asm__("__rseq_size") __attribute__((weak));

static int cpu_in_area(void) {
    return ((volatile int *)((char *)pthread_self() + sequence_offset))[1];
}

static int cpu_by_call(void) {
    unsigned cpu;
    MUST(syscall(SYS_getcpu, &cpu, NULL, NULL));
    return (int)cpu;
}

static void check_area(void) {
    static _Alignas(32) char other[32];
    CHECK(cpu_in_area() >= 0);
    SPIN_UNTIL(cpu_in_area() == cpu_by_call());
    CHECK_FAILS(syscall(SYS_rseq, other, sizeof other, 0, 0), EINVAL);
}

int main(void) {
    if (!&sequence_size || !sequence_size) skip("glibc registers no sequence");
    struct bystanders *others = gather(check_area);
    check_with_heirs(check_area);
    dismiss(others);
    return passed();
}
