#include "shim/arch/x86_64/patch/code_write.h"

#include "runtime/base/pool.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/mman.h>

static bool open_pages(struct address_range pages) {
    return sys(SYS_mprotect, pages.start, pages.size, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

static void close_pages(struct address_range pages) {
    sys(SYS_mprotect, pages.start, pages.size, PROT_READ | PROT_EXEC);
}

/* Makes every thread fetch its instructions anew. */
static bool sync_cores(void) {
    return sys(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) == 0;
}

/* Has the kernel add zero to a word, which raises no signal for a debugger to stop at. */
static bool is_writable(uintptr_t address) {
    uint32_t unwatched = 0;
    return sys(SYS_futex, &unwatched, FUTEX_WAKE_OP_PRIVATE, 0, 0, address / 4 * 4,
               FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

const char *code_write_start(void) {
    void *page = pages_map(PAGE);
    if (!page) return "there is no memory for patching code";
    bool allowed = open_pages((struct address_range){(uintptr_t)page, PAGE});
    pages_unmap(page, PAGE);
    if (!allowed) return "a W^X policy forbids patching code";
    if (sys(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE))
        return "the kernel or a seccomp filter refuses membarrier, which patching code needs";
    return NULL;
}

bool code_write_fresh(uintptr_t address, const uint8_t *code, size_t size) {
    struct address_range page = {address / PAGE * PAGE, PAGE};
    if (!open_pages(page)) return false;
    memcpy((void *)address, code, size);
    close_pages(page);
    return sync_cores();
}

/* A processor may fetch half of a change. Behind a breakpoint, none runs the rest. */
static bool publish(volatile uint8_t *code, const uint8_t jump[JUMP_SIZE]) {
    uint8_t first = code[0];
    code[0] = OPCODE_BREAKPOINT;
    if (!sync_cores()) {
        code[0] = first;
        return false;
    }
    for (size_t i = 1; i < JUMP_SIZE; i++) code[i] = jump[i];
    sync_cores();
    code[0] = jump[0];
    return true;
}

bool code_write_jump(struct address_range pages, uintptr_t address, const uint8_t jump[JUMP_SIZE]) {
    /* A program that has made its code writable means to change it, and must still be able to. */
    if (is_writable(address) || is_writable(address + JUMP_SIZE - 1)) return false;
    if (!open_pages(pages)) return false;
    bool published = publish((volatile uint8_t *)address, jump);
    close_pages(pages);
    return published;
}
