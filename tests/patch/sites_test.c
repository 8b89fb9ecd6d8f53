/* Which sites are patched, which are left alone, and when. */
#include "interpose/task/options.h"
#include "shim/arch/patch.h"
#include "tests/patch/canvas.h"
#include "tests/patch/stage.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLS = 5 };

/* mov $STAGE_CALL, %eax; syscall; ret */
static const uint8_t plain[] = {0xb8, 0x42, 0x42, 0, 0, 0x0f, 0x05, 0xc3};
/* syscall; cmp $-4096, %rax; ret */
static const uint8_t covered[] = {0x0f, 0x05, 0x48, 0x3d, 0, 0xf0, 0xff, 0xff, 0xc3};

static struct canvas canvas;

/* How many of CALLS calls trap; or -1 if one gives the wrong answer. */
static long count_traps(const void *function) {
    long before = stage_traps;
    bool right = true;
    stage_dispatch(true);
    for (uint64_t i = 0; i < CALLS; i++) {
        struct cpu cpu = {.rax = STAGE_CALL, .rdi = i};
        cpu_run(&cpu, function);
        right &= cpu.rax == i + 1;
    }
    stage_dispatch(false);
    return right ? stage_traps - before : -1;
}

/* In a slot that no other test has used. */
static uint8_t *load(const uint8_t *code, size_t size) {
    static size_t next_slot;
    canvas_clear(&canvas);
    memcpy(canvas.code[next_slot], code, size);
    canvas_load(&canvas);
    return canvas_slot(&canvas, next_slot++);
}

static void in_child(bool (*check)(const uint8_t *), const uint8_t *code) {
    pid_t child = fork();
    if (!child) _exit(!check(code));
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

TEST(each_shape_is_patched_or_left_alone) {
    static const struct {
        const char *name;
        long traps;
    } shapes[] = {
        {"long_instruction_before", 1}, {"comparison_after", 1},
        {"short_branch_after", 1},      {"branch_to_the_syscall", 1},
        {"jump_over_lock_prefix", 1},   {"no_room", CALLS},
        {"computed_jump", CALLS},       {"branch_behind_the_syscall", CALLS},
        {"pointer_in_between", CALLS},  {"cold_part_comes_back", CALLS},
        {"data_among_the_code", CALLS}, {"debugger_breakpoint", CALLS},
        {"no_unwind_entry", CALLS},     {"probe_in_between", CALLS},
        {"padding_in_between", 1},
    };
    void *library = dlopen(SITES_LIBRARY, RTLD_NOW);
    assert_non_null(library);
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        long traps = count_traps(dlsym(library, shapes[i].name));
        if (traps != shapes[i].traps) fail_msg("%s trapped %ld times", shapes[i].name, traps);
    }
}

TEST(a_site_may_cross_a_page) {
    size_t slot = PAGE / CANVAS_SLOT_SIZE - 1;
    canvas_clear(&canvas);
    memset(canvas.code[slot], 0x90, CANVAS_SLOT_SIZE / 2);
    memcpy(canvas.code[slot] + CANVAS_SLOT_SIZE / 2 - 2, plain, sizeof plain);
    canvas_load(&canvas);
    assert_int_equal((uintptr_t)(canvas_slot(&canvas, slot) + CANVAS_SLOT_SIZE / 2) % PAGE, 0);
    assert_int_equal(count_traps(canvas_slot(&canvas, slot)), 1);
    assert_false(stage_has_writable_code());
    canvas_unload(&canvas);
}

TEST(generated_code_is_left_alone) {
    uint8_t *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, plain, sizeof plain);
    assert_int_equal(mprotect(code, PAGE, PROT_READ | PROT_EXEC), 0);
    assert_int_equal(count_traps(code), CALLS);
    munmap(code, PAGE);
}

TEST(code_that_the_program_made_writable_stays_so) {
    uint8_t *code = load(plain, sizeof plain);
    uint8_t *page = code - (uintptr_t)code % PAGE;
    assert_int_equal(mprotect(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
    assert_int_equal(count_traps(code), CALLS);
    assert_true(stage_has_writable_code());
    canvas_unload(&canvas);
}

TEST(patching_waits_while_a_child_shares_the_memory) {
    uint8_t *code = load(covered, sizeof covered);
    code_guard.sharers++;
    assert_int_equal(count_traps(code), CALLS);
    assert_memory_equal(code, covered, sizeof covered);
    /* A thread that is in the call now must not come back to bytes that the jump will cover. */
    uintptr_t pc = (uintptr_t)code + 2, resume = patch_site(pc);
    assert_int_not_equal(resume, pc);
    assert_int_equal(patch_program_pc(resume), pc);
    assert_int_equal(patch_resume_pc(pc), resume);
    code_guard.sharers--;
    assert_int_equal(count_traps(code), 1);
    canvas_unload(&canvas);
}

TEST(a_library_loaded_anew_is_patched_anew) {
    uint8_t *code = load(covered, sizeof covered);
    size_t slot = (code - canvas.slots) / CANVAS_SLOT_SIZE;
    for (int round = 0; round < 3; round++) {
        assert_int_equal(count_traps(code), 1);
        canvas_unload(&canvas);
        assert_false(patch_owns_breakpoint((uintptr_t)code));
        assert_int_equal(patch_resume_pc((uintptr_t)code + 2), (uintptr_t)code + 2);
        canvas_load(&canvas);
        code = canvas_slot(&canvas, slot);
    }
    canvas_unload(&canvas);
}

static bool patches_at_once(const uint8_t *code) {
    return !patch_start() && count_traps(code) == 1;
}
static bool never_traps(const uint8_t *code) { return count_traps(code) == 0; }

TEST(a_fork_child_inherits_patches_and_makes_its_own) {
    uint8_t *code = load(plain, sizeof plain);
    in_child(patches_at_once, code);
    assert_int_equal(count_traps(code), 1);
    in_child(never_traps, code);
    canvas_unload(&canvas);
}

static bool always_traps_once_stopped(const uint8_t *code) {
    patch_stop();
    return count_traps(code) == CALLS;
}

TEST(patching_can_be_stopped) {
    in_child(always_traps_once_stopped, load(covered, sizeof covered));
    canvas_unload(&canvas);
}

/* With the lock held, a second look at the site would never end. */
static bool traps_without_the_lock(const uint8_t *code) {
    alarm(20);
    count_traps(code);
    lock(&code_guard.lock);
    return count_traps(code) == CALLS;
}

TEST(a_refusal_is_remembered) {
    in_child(traps_without_the_lock, load(plain + 5, sizeof plain - 5));
    canvas_unload(&canvas);
}

int main(void) {
    stage_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_is_patched_or_left_alone),
        cmocka_unit_test(a_site_may_cross_a_page),
        cmocka_unit_test(generated_code_is_left_alone),
        cmocka_unit_test(code_that_the_program_made_writable_stays_so),
        cmocka_unit_test(patching_waits_while_a_child_shares_the_memory),
        cmocka_unit_test(a_library_loaded_anew_is_patched_anew),
        cmocka_unit_test(a_fork_child_inherits_patches_and_makes_its_own),
        cmocka_unit_test(patching_can_be_stopped),
        cmocka_unit_test(a_refusal_is_remembered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
