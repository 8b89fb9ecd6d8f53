/* A page for generated code: first writable, then executable, and never both. */
#pragma once
#include <stdbool.h>

/* NULL if memory has run out. */
void *code_page_open(void);

/* If the system forbids generated code, it frees the page and returns false. */
bool code_page_seal(void *page);

void code_page_discard(void *page);
