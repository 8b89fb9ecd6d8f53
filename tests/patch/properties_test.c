/* Random code does the same once patched: alone, when interrupted anywhere, and in a race. Each
 * round loads other code in the last one's place, so stale records are tested too. */
#include "shim/arch/patch.h"
#include "tests/patch/random_code.h"
#include "tests/patch/stage.h"

#include <pthread.h>

enum { INPUTS = 4, RACERS = 3, TRAP_FLAG = 0x100 };

struct outcome {
    struct cpu cpu;
    uint64_t word;
};

static struct canvas canvas;
static struct cpu inputs[INPUTS];
static struct outcome expected[CANVAS_SLOTS][INPUTS];

static struct outcome run(size_t slot, struct cpu cpu) {
    *canvas.word = 1;
    cpu_run(&cpu, canvas_slot(&canvas, slot));
    cpu.flags &= ~TRAP_FLAG;
    return (struct outcome){cpu, *canvas.word};
}

static bool runs_as_before(size_t slot, size_t input, uint64_t flags) {
    struct cpu cpu = inputs[input];
    cpu.flags |= flags;
    struct outcome outcome = run(slot, cpu);
    return !memcmp(&outcome, &expected[slot][input], sizeof outcome);
}

static void begin_round(uint64_t *seed, bool writes_word) {
    random_code_fill(&canvas, seed, writes_word);
    canvas_load(&canvas);
    for (size_t input = 0; input < INPUTS; input++) {
        inputs[input] = random_code_input(&canvas, seed);
        for (size_t slot = 0; slot < CANVAS_SLOTS; slot++)
            expected[slot][input] = run(slot, inputs[input]);
    }
}

/* Returns how many runs went wrong. */
static long run_all(void) {
    long wrong = 0;
    stage_dispatch(true);
    for (size_t slot = 0; slot < CANVAS_SLOTS; slot++)
        for (size_t input = 0; input < INPUTS; input++) wrong += !runs_as_before(slot, input, 0);
    stage_dispatch(false);
    return wrong;
}

TEST(patched_code_does_the_same) {
    uint64_t seed = unit_seed();
    long patched = stage_patched();
    for (int round = 0; round < 40; round++) {
        begin_round(&seed, true);
        assert_int_equal(run_all(), 0);
        long settled = stage_patched();
        assert_int_equal(run_all(), 0);
        assert_int_equal(stage_patched(), settled);
        canvas_unload(&canvas);
    }
    assert_true(stage_patched() - patched > 1000);
    assert_false(stage_has_writable_code());
}

static volatile long steps_to_go, stubs_interrupted;

/* Does what delivering a signal and returning from it would, at one step. */
static void on_step(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t pc = patch_program_pc(registers[REG_RIP]);
    if (pc == (uintptr_t)registers[REG_RIP] || steps_to_go--) return;
    if (pc - (uintptr_t)canvas.slots >= sizeof canvas.code) fatal("not the program's PC\n");
    stubs_interrupted++;
    registers[REG_RIP] = (greg_t)patch_resume_pc(pc);
    registers[REG_EFL] &= ~TRAP_FLAG;
}

TEST(a_stub_can_be_left_at_any_instruction) {
    uint64_t seed = unit_seed() + 1;
    for (int round = 0; round < 2; round++) {
        begin_round(&seed, true);
        assert_int_equal(run_all(), 0);
        stage_catch(SIGTRAP, on_step);
        for (size_t slot = 0; slot < CANVAS_SLOTS; slot++) {
            long step = 0;
            do {
                steps_to_go = step++;
                assert_true(runs_as_before(slot, 0, TRAP_FLAG));
            } while (steps_to_go < 0 && step < 16);
        }
        canvas_unload(&canvas);
    }
    assert_true(stubs_interrupted > 100);
}

static void *race(void *wrong) {
    *(_Atomic long *)wrong += run_all();
    return NULL;
}

TEST(threads_run_code_while_it_is_patched) {
    uint64_t seed = unit_seed() + 2;
    for (int round = 0; round < 30; round++) {
        begin_round(&seed, false);
        _Atomic long wrong = 0;
        pthread_t racers[RACERS];
        for (int i = 0; i < RACERS; i++)
            assert_int_equal(pthread_create(&racers[i], NULL, race, (void *)&wrong), 0);
        for (int i = 0; i < RACERS; i++) pthread_join(racers[i], NULL);
        assert_int_equal(wrong, 0);
        canvas_unload(&canvas);
    }
    print_message("%ld breakpoints were met\n", stage_breakpoints);
}

int main(void) {
    stage_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patched_code_does_the_same),
        cmocka_unit_test(a_stub_can_be_left_at_any_instruction),
        cmocka_unit_test(threads_run_code_while_it_is_patched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
