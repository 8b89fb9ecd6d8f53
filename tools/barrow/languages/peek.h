/* Reading the target a word at a time, through a small cache of its pages. What cannot be read is
 * zeros, so a chain of pointers needs one check, at its end. */
#pragma once
#include "stacks/modules.h"

/* Forgets the cached pages. Each thread is read afresh. */
void peek_begin(const struct modules *modules);

bool peek_bytes(uint64_t address, void *buffer, size_t size);
uint8_t peek8(uint64_t address);
uint16_t peek16(uint64_t address);
uint32_t peek32(uint64_t address);
uint64_t peek64(uint64_t address);

/* Whether a word that was found by searching is safe and sensible to follow. */
bool peek_may_be_pointer(uint64_t word);

/* Each gives cleaned text, cut at PEEK_LONGEST_TEXT characters, or "". */
enum { PEEK_LONGEST_TEXT = 1024 };
const char *peek_c_string(uint64_t address);
/* Characters of `width` bytes: Latin-1, UTF-16 or UTF-32. */
const char *peek_characters(uint64_t address, uint64_t count, unsigned width);
