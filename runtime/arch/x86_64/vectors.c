#include "runtime/arch/vectors.h"

#include <cpuid.h>

enum {
    X87 = 1 << 0,
    SSE = 1 << 1,
    AVX = 1 << 2,
    ZMM_UPPER = 1 << 6,
    PKRU = 1 << 9,
    AMX = 3 << 17,
    MXCSR_DEFAULT = 0x1f80,
    PKRU_DEFAULT = 0x55555554,
    X87_EXCEPTIONS = 0xff,
    FRAME_MAGIC = 0x46505853,
    FRAME_END_MAGIC = 0x46505845,
};

struct xsave_start {
    _Alignas(64) uint8_t x87_environment[24];
    uint32_t mxcsr, mxcsr_mask;
    uint8_t registers[432];
    struct {
        uint32_t magic, frame_size;
        uint64_t features;
        uint32_t size, padding[7];
    } frame;
    uint64_t in_use, must_be_zero[7];
};
static_assert(sizeof(struct xsave_start) == 576, "the processor's layout");

static struct {
    uint64_t features;
    uint32_t size, size_without_amx;
    bool reports_use;
} cpu;

/* XRSTOR may touch a whole area, even where it loads nothing. */
static union {
    struct xsave_start start;
    char whole[XSAVE_LARGEST];
} initial;

static uint64_t xgetbv(uint32_t which) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(which));
    return (uint64_t)high << 32 | low;
}

static void xsave(void *area, uint64_t features) {
    memset(&((struct xsave_start *)area)->in_use, 0, 64);
    __asm__ volatile("xsave64 (%0)" ::"r"(area), "a"(features), "d"(features >> 32) : "memory");
}

static void xrstor(const void *area, uint64_t features) {
    __asm__ volatile("xrstor64 (%0)" ::"r"(area), "a"(features), "d"(features >> 32) : "memory");
}

static uint32_t pkru_read(void) {
    uint32_t value = 0;
    if (cpu.features & PKRU) __asm__ volatile("rdpkru" : "=a"(value) : "c"(0) : "rdx");
    return value;
}

static void pkru_write(uint32_t value) {
    if ((cpu.features & PKRU) && pkru_read() != value)
        __asm__ volatile("wrpkru" ::"a"(value), "c"(0), "d"(0) : "memory");
}

bool vectors_probe(void) {
    unsigned a, b, c, d;
    if (cpu.size) return true; /* cpuid is slow in a virtual machine */
    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE)) return false;
    cpu.features = xgetbv(0);
    __cpuid_count(0xd, 1, a, b, c, d);
    cpu.reports_use = a & 4;
    __cpuid_count(0xd, 0, a, b, c, d);
    if (b + sizeof(uint32_t) > XSAVE_LARGEST) return false;
    initial.start.mxcsr = MXCSR_DEFAULT;
    cpu.size = cpu.size_without_amx = b;
    if (cpu.features & AMX) {
        __cpuid_count(0xd, __builtin_ctz(AMX), a, b, c, d);
        cpu.size_without_amx = b;
    }
    return true;
}

static void clear_all_but_pkru(void) { xrstor(&initial, cpu.features & ~(uint64_t)PKRU); }

#define EACH_XMM(instruction)                                                                      \
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" instruction "\n.endr\n"

/* XSAVE takes ten times as long as saving xmm0 to xmm15 one by one. */
bool vectors_are_wide(enum vector_extent extent) {
    if (extent <= VECTORS_XMM) return false;
    if (!cpu.reports_use) return extent == VECTORS_ALL;
    return xgetbv(1) & (extent == VECTORS_ALL ? ~(uint64_t)(SSE | PKRU) : AVX | ZMM_UPPER);
}

static struct control_words words_read(void) {
    uint32_t mxcsr; /* apart, since one load of several stores would stall */
    uint16_t control, status;
    __asm__ volatile("stmxcsr %0\n fnstcw %1\n fnstsw %2"
                     : "=m"(mxcsr), "=m"(control), "=a"(status));
    return (struct control_words){mxcsr, control, status, pkru_read()};
}

size_t vectors_wide_size(void) { return cpu.size; }

void vectors_save_wide(void *area) {
    xsave(area, cpu.features);
    clear_all_but_pkru(); /* the next G may load less than this one left */
}

void vectors_load_wide(const void *area) { xrstor(area, cpu.features); }

struct control_words vectors_save_usual(struct vectors *vectors, enum vector_extent extent) {
    vectors->has_xmm = extent != VECTORS_CONTROL;
    vectors->rest_is_clear = extent == VECTORS_ALL;
    if (vectors->has_xmm)
        __asm__ volatile(EACH_XMM("movaps %%xmm\\n,16*\\n(%0)")::"r"(vectors->xmm) : "memory");
    return vectors->words = words_read();
}

static COLD void load_x87_words(struct control_words words) {
    uint16_t environment[14] = {words.x87_control, 0, words.x87_status & X87_EXCEPTIONS, 0,
                                0xffff /* an empty stack */};
    __asm__ volatile("fldenv %0" ::"m"(environment));
}

void vectors_load_usual(const struct vectors *vectors, struct control_words present) {
    /* The last G may have left values in registers that it did not need saved. */
    if (UNLIKELY(vectors->rest_is_clear) && vectors_are_wide(VECTORS_ALL)) {
        clear_all_but_pkru();
        present = (struct control_words){0};
    }
    if (vectors->has_xmm && (cpu.features & AVX)) __asm__ volatile("vzeroupper");
    if (vectors->has_xmm)
        __asm__ volatile(EACH_XMM("movaps 16*\\n(%0),%%xmm\\n")::"r"(vectors->xmm) : "memory");
    const struct control_words *words = &vectors->words;
    if (!present.x87_control) present = words_read();
    if (present.mxcsr != words->mxcsr) __asm__ volatile("ldmxcsr %0" ::"m"(words->mxcsr));
    if (present.x87_control != words->x87_control ||
        ((present.x87_status ^ words->x87_status) & X87_EXCEPTIONS))
        load_x87_words(*words);
    if (present.pkru != words->pkru) pkru_write(words->pkru);
}

void vectors_reset(void) {
    clear_all_but_pkru();
    pkru_write(PKRU_DEFAULT);
}

size_t vectors_save_frame(void *area) {
    struct xsave_start *start = area;
    bool amx = (cpu.features & AMX) && (xgetbv(1) & AMX);
    uint64_t features = amx ? cpu.features : cpu.features & ~(uint64_t)AMX;
    uint32_t size = amx ? cpu.size : cpu.size_without_amx, end = FRAME_END_MAGIC;
    memset(area, 0, size);
    xsave(area, features);
    start->in_use |= X87 | SSE; /* so that a handler's edits of them count */
    start->frame.magic = FRAME_MAGIC;
    start->frame.frame_size = size + sizeof end;
    start->frame.features = features;
    start->frame.size = size;
    memcpy((char *)area + size, &end, sizeof end);
    vectors_reset();
    return start->frame.frame_size;
}

size_t vectors_frame_size(const void *area) {
    const struct xsave_start *start = area;
    bool extended = start->frame.magic == FRAME_MAGIC && start->frame.size >= sizeof *start &&
                    start->frame.size <= cpu.size;
    return extended ? start->frame.size : offsetof(struct xsave_start, in_use);
}

bool vectors_load_frame(void *area) {
    struct xsave_start *start = area;
    if (start->mxcsr >> 16) return false;
    if (vectors_frame_size(area) < sizeof *start)
        start->in_use = X87 | SSE;
    else
        start->in_use &= start->frame.features & cpu.features;
    memset(start->must_be_zero, 0, sizeof start->must_be_zero);
    xrstor(area, cpu.features);
    return true;
}
