/* This file is built without vector registers, so only its assembly touches them. */
#include "runtime/core/vectors.h"
#include "tests/unit/unit.h"

static const uint8_t pattern[32] = "a value in both halves of ymm5.";
static const uint8_t zeros[32];

static void set_ymm5(const uint8_t *bytes) {
    __asm__ volatile("vmovdqu (%0),%%ymm5" ::"r"(bytes) : "memory");
}

static void get_ymm5(uint8_t *bytes) {
    __asm__ volatile("vmovdqu %%ymm5,(%0)" ::"r"(bytes) : "memory");
}

static void prepare(void) {
    if (!vectors_probe() || !__builtin_cpu_supports("avx")) skip();
    vectors_reset();
}

TEST(a_preempted_g_keeps_wide_registers_and_its_x87_stack) {
    struct vectors saved = {0};
    uint8_t after[32];
    int64_t number = 123456789;
    prepare();
    set_ymm5(pattern);
    __asm__ volatile("fildq %0" ::"m"(number));
    vectors_save(&saved, VECTORS_ALL);
    set_ymm5(zeros);
    __asm__ volatile("fninit");
    vectors_load(&saved, (struct control_words){0});
    get_ymm5(after);
    __asm__ volatile("fistpq %0" : "=m"(number));
    assert_memory_equal(after, pattern, sizeof after);
    assert_int_equal(number, 123456789);
    assert_null(saved.wide);
}

TEST(registers_that_were_zero_do_not_pick_up_another_gs_values) {
    struct vectors saved = {0};
    uint8_t after[32];
    prepare();
    vectors_save(&saved, VECTORS_ALL);
    set_ymm5(pattern);
    vectors_load(&saved, (struct control_words){0});
    get_ymm5(after);
    assert_memory_equal(after, zeros, sizeof after);
}

TEST(control_words_belong_to_the_g) {
    struct vectors saved = {0};
    uint32_t mxcsr = 0x7f80;
    uint16_t control = 0x0f7f;
    prepare();
    __asm__ volatile("ldmxcsr %0\n fldcw %1" ::"m"(mxcsr), "m"(control));
    vectors_save(&saved, VECTORS_CONTROL);
    vectors_reset();
    vectors_load(&saved, (struct control_words){0});
    __asm__ volatile("stmxcsr %0\n fnstcw %1" : "=m"(mxcsr), "=m"(control));
    vectors_reset();
    assert_int_equal(mxcsr, 0x7f80);
    assert_int_equal(control, 0x0f7f);
}

TEST(a_signal_frame_holds_the_registers_and_a_bad_one_is_refused) {
    static _Alignas(64) uint8_t frame[XSAVE_LARGEST];
    enum { MXCSR_TOP_BYTE = 27 };
    uint8_t in_handler[32], after[32];
    prepare();
    set_ymm5(pattern);
    size_t size = vectors_save_frame(frame);
    get_ymm5(in_handler);
    bool loaded = vectors_load_frame(frame);
    get_ymm5(after);
    assert_true(loaded);
    assert_int_equal(vectors_frame_size(frame) + sizeof(uint32_t), size);
    assert_memory_equal(in_handler, zeros, sizeof in_handler);
    assert_memory_equal(after, pattern, sizeof after);
    frame[MXCSR_TOP_BYTE] = 1;
    assert_false(vectors_load_frame(frame));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_preempted_g_keeps_wide_registers_and_its_x87_stack),
        cmocka_unit_test(registers_that_were_zero_do_not_pick_up_another_gs_values),
        cmocka_unit_test(control_words_belong_to_the_g),
        cmocka_unit_test(a_signal_frame_holds_the_registers_and_a_bad_one_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
