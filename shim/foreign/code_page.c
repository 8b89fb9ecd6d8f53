#include "shim/foreign/code_page.h"

#include <stddef.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096 };

void *code_page_open(void) {
    void *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return page == MAP_FAILED ? NULL : page;
}

bool code_page_seal(void *page) {
    if (mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC) == 0) return true;
    code_page_discard(page);
    return false;
}

void code_page_discard(void *page) { munmap(page, PAGE_BYTES); }
