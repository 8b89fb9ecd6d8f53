/* Modules that are not ordinary libraries: a program at a fixed address, and the vDSO. */
#include "shim/arch/patch.h"
#include "tests/patch/canvas.h"
#include "tests/patch/stage.h"

#include <time.h>

extern const char own_site[], own_site_pc[];
__asm__(".pushsection .text\n"
        "own_site: .cfi_startproc; syscall\n"
        "own_site_pc: cmp $-4096, %rax; ret; .cfi_endproc\n"
        ".popsection");

/* This program's code never traps, so only a patch can bring it to the gate. */
TEST(a_program_at_a_fixed_address_is_patched) {
    assert_true((uintptr_t)own_site < UINT32_MAX);
    patch_site((uintptr_t)own_site_pc);
    struct cpu cpu = {.rax = STAGE_CALL, .rdi = 41};
    cpu_run(&cpu, own_site);
    assert_int_equal(cpu.rax, 42);
}

/* The kernel may have sealed the vDSO, so its calls need not stop trapping. */
TEST(the_vdso_goes_on_working) {
    struct timespec now;
    stage_dispatch(true);
    for (int i = 0; i < 10; i++) {
        assert_int_equal(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now), 0);
        assert_int_equal(clock_gettime(CLOCK_MONOTONIC, &now), 0);
    }
    stage_dispatch(false);
    print_message("%ld calls trapped\n", stage_traps);
    assert_false(stage_has_writable_code());
}

int main(void) {
    stage_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_at_a_fixed_address_is_patched),
        cmocka_unit_test(the_vdso_goes_on_working),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
