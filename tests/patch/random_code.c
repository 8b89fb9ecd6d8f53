/* Any `syscall` may be reached from anywhere, so rax only ever holds a number that no kernel has:
 * NO_CALL, or the error that it gives. r8 points at the library's variable, r9 counts down the
 * backward branches, and rcx and r11 are left alone. */
#include "tests/patch/random_code.h"

#include "tests/unit/unit.h"

enum { NO_CALL = 0x4343, MOST_PIECES = 20, ARITHMETIC_FLAGS = 0x8d5 };

enum operand { NO_OPERAND, RANDOM_32, TO_WORD, FORWARD_8, FORWARD_32, BACKWARD_32 };

struct piece {
    const char *bytes;
    uint8_t size, weight;
    enum operand operand;
    uint8_t operand_at;
    bool writes_word;
};

#define PIECE(bytes, ...)                                                                          \
    { bytes, sizeof(bytes) - 1, __VA_ARGS__ }
/* clang-format off */
static const struct piece pieces[] = {
    PIECE("\x0f\x05", 12, NO_OPERAND, 0, false),                   /* syscall */
    PIECE("\xb8\x43\x43\0\0", 4, NO_OPERAND, 0, false),            /* mov $NO_CALL, %eax */
    PIECE("\x48\x3d\0\xf0\xff\xff", 3, NO_OPERAND, 0, false),      /* cmp $-4096, %rax */
    PIECE("\x48\x01\xc2", 3, NO_OPERAND, 0, false),                /* add %rax, %rdx */
    PIECE("\x48\x11\xd6", 2, NO_OPERAND, 0, false),                /* adc %rdx, %rsi */
    PIECE("\x31\xf7", 3, NO_OPERAND, 0, false),                    /* xor %esi, %edi */
    PIECE("\x49\x29\xfa", 1, NO_OPERAND, 0, false),                /* sub %rdi, %r10 */
    PIECE("\x48\x98", 1, NO_OPERAND, 0, false),                    /* cltq */
    PIECE("\x52\x5e", 2, NO_OPERAND, 0, false),                    /* push %rdx; pop %rsi */
    PIECE("\x81\xc2....", 2, RANDOM_32, 2, false),                 /* add $N, %edx */
    PIECE("\x81\xf6\x0f\x05\x0f\x05", 1, NO_OPERAND, 0, false),    /* xor $0x050f050f, %esi */
    PIECE("\x48\x89\x74\x24\x80", 1, NO_OPERAND, 0, false),        /* mov %rsi, -128(%rsp) */
    PIECE("\x48\x03\x54\x24\x80", 1, NO_OPERAND, 0, false),        /* add -128(%rsp), %rdx */
    PIECE("\x48\x03\x3d....", 2, TO_WORD, 3, false),               /* add word(%rip), %rdi */
    PIECE("\x4c\x8d\x15....", 1, TO_WORD, 3, false),               /* lea word(%rip), %r10 */
    PIECE("\x81\x05....\x01\x02\x03\x04", 2, TO_WORD, 2, true),    /* addl $N, word(%rip) */
    PIECE("\x49\x03\x10", 1, NO_OPERAND, 0, false),                /* add (%r8), %rdx */
    PIECE("\x66\x90", 1, NO_OPERAND, 0, false),                    /* xchg %ax, %ax */
    PIECE("\xf5", 1, NO_OPERAND, 0, false),                        /* cmc */
    PIECE("\x72.", 2, FORWARD_8, 1, false),                        /* jb */
    PIECE("\x7a.", 2, FORWARD_8, 1, false),                        /* jp */
    PIECE("\x0f\x88....", 2, FORWARD_32, 2, false),                /* js */
    PIECE("\xeb.", 1, FORWARD_8, 1, false),                        /* jmp */
    PIECE("\x49\xff\xc9\x0f\x8f....", 1, BACKWARD_32, 5, false),   /* dec %r9; jg */
    PIECE("\xc3", 1, NO_OPERAND, 0, false),                        /* ret */
};
static const uint8_t prologue[] = {0x48, 0x89, 0x7c, 0x24, 0x80};  /* mov %rdi, -128(%rsp) */
/* clang-format on */

static const struct piece *choose_piece(uint64_t *seed, bool writes_word) {
    for (;;) {
        const struct piece *piece = &pieces[random_below(seed, COUNT_OF(pieces))];
        if (random_below(seed, pieces[0].weight) < piece->weight &&
            (writes_word || !piece->writes_word))
            return piece;
    }
}

static void fill_slot(uint8_t *code, int32_t word, uint64_t *seed, bool writes_word) {
    const struct piece *chosen[MOST_PIECES];
    int32_t starts[MOST_PIECES + 1] = {sizeof prologue};
    unsigned count = 1 + random_below(seed, MOST_PIECES);
    for (unsigned i = 0; i < count; i++) {
        chosen[i] = choose_piece(seed, writes_word);
        starts[i + 1] = starts[i] + chosen[i]->size;
    }

    memcpy(code, prologue, sizeof prologue);
    for (unsigned i = 0; i < count; i++) {
        const struct piece *piece = chosen[i];
        int32_t value = (int32_t)random_next(seed), end = starts[i + 1];
        if (piece->operand == TO_WORD) value = word - end;
        if (piece->operand == BACKWARD_32) value = starts[random_below(seed, i + 1)] - end;
        if (piece->operand == FORWARD_8 || piece->operand == FORWARD_32)
            value = starts[i + 1 + random_below(seed, MIN(count - i, 8))] - end;
        memcpy(code + starts[i], piece->bytes, piece->size);
        if (piece->operand != NO_OPERAND)
            memcpy(code + starts[i] + piece->operand_at, &value,
                   piece->operand == FORWARD_8 ? 1 : sizeof value);
    }
}

void random_code_fill(struct canvas *canvas, uint64_t *seed, bool writes_word) {
    canvas_clear(canvas);
    for (size_t slot = 0; slot < CANVAS_SLOTS; slot++)
        fill_slot(canvas->code[slot], canvas_distance_to_word(slot), seed, writes_word);
}

struct cpu random_code_input(const struct canvas *canvas, uint64_t *seed) {
    struct cpu cpu = {.rax = NO_CALL, .r8 = (uintptr_t)canvas->word, .r9 = random_below(seed, 4)};
    cpu.rdx = random_next(seed);
    cpu.rsi = random_next(seed);
    cpu.rdi = random_next(seed);
    cpu.flags = random_next(seed) & ARITHMETIC_FLAGS;
    return cpu;
}
