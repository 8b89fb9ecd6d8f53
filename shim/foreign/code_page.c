#include "shim/foreign/code_page.h"

#include "runtime/base/pool.h"

#include <sys/mman.h>

void *code_page_open(void) { return pages_map(PAGE); }

bool code_page_seal(void *page) {
    if (mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0) return true;
    code_page_discard(page);
    return false;
}

void code_page_discard(void *page) { munmap(page, PAGE); }
