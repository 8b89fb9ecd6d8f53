/* r_debug's r_brk is an empty function, padded to 16 bytes. Its `ret` becomes a jump. */
#include "shim/arch/loader_watch.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, RET = 0xc3, JUMP = 0xe9, JUMP_BYTES = 5 };

/* loader_watch_entry.S calls the one from the other. */
void loader_watch_entry(void);
void (*loader_watch_callback)(void);

static bool is_padding(const uint8_t *code) {
    while (*code == 0x66 || *code == 0x2e) code++;
    return *code == 0x90 || *code == 0xcc || (code[0] == 0x0f && code[1] == 0x1f);
}

static uint8_t *find_return(void) {
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    const struct r_debug *debug = dlsym(RTLD_DEFAULT, "_r_debug");
    if (!debug || !debug->r_brk || debug->r_brk % 16) return NULL;
    uint8_t *code = (uint8_t *)debug->r_brk;
    /* A debugger's breakpoint may hide the first byte. On endbr64 that is not in the way. */
    if (!memcmp(code + 1, endbr64 + 1, sizeof endbr64 - 1)) code += sizeof endbr64;
    return *code == RET && is_padding(code + 1) ? code : NULL;
}

bool loader_watch(void (*changed)(void)) {
    if (loader_watch_callback) return loader_watch_callback == changed;
    uint8_t *site = find_return();
    if (!site) return false;
    intptr_t distance = (intptr_t)loader_watch_entry - (intptr_t)(site + JUMP_BYTES);
    int32_t displacement = (int32_t)distance;
    void *page = site - (uintptr_t)site % PAGE_BYTES;
    if (displacement != distance || mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;

    /* Nothing runs the padding, so one byte publishes the jump. Changing the protection interrupts
     * the other processors, which then cannot pair the new first byte with the old padding. */
    loader_watch_callback = changed;
    memcpy(site + 1, &displacement, sizeof displacement);
    mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC);
    if (mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC)) {
        loader_watch_callback = NULL;
        return false;
    }
    __atomic_store_n(site, JUMP, __ATOMIC_SEQ_CST);
    mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC);
    return true;
}
