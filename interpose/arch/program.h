/* Reading and writing through the program's pointers, where a fault becomes EFAULT. */
#pragma once
#include "runtime/base/base.h"

/* These return minus EFAULT; or else 0, 0, the word, and the word that was there. */
long program_copy(void *to, const void *from, size_t size);
long program_write_word(uintptr_t to, uint64_t value);
long program_load(uintptr_t word);
long program_compare_exchange(uintptr_t word, uint32_t expected, uint32_t desired);

struct program_word {
    long error;
    uint64_t value;
};
struct program_word program_read_word(uintptr_t from);

/* Copies up to `size` bytes, the terminator last. Returns the length, which is `size` if there was
 * no terminator; or minus EFAULT. */
long program_copy_string(char *to, uintptr_t from, size_t size);

static INLINE bool copy_in(void *to, uintptr_t from, size_t size) {
    if (!__builtin_constant_p(size) || size != sizeof(uint64_t))
        return program_copy(to, (const void *)from, size) == 0;
    struct program_word word = program_read_word(from);
    if (UNLIKELY(word.error)) return false;
    __builtin_memcpy(to, &word.value, sizeof word.value);
    return true;
}

static INLINE bool copy_out(uintptr_t to, const void *from, size_t size) {
    uint64_t value;
    if (!__builtin_constant_p(size) || size != sizeof value)
        return program_copy((void *)to, from, size) == 0;
    __builtin_memcpy(&value, from, sizeof value);
    return program_write_word(to, value) == 0;
}

/* A real call that any handler of barrow's can stop: it returns RESTART_ALWAYS if it had not begun,
 * and RESTART_IF_ASKED if the kernel would have restarted it. */
long interruptible_call(long number, const uint64_t arguments[6]);

/* A clone whose child calls run(argument) on `stack`. For clone3, `arguments` names the stack. */
long clone_and_run(long number, const uint64_t arguments[6], void (*run)(void *), void *argument);

NORETURN void real_sigreturn(const void *context);

extern const char program_access_begin[], program_access_end[], program_access_failed[];
extern const char interruptible_begin[], interruptible_syscall[], interruptible_stopped[];
