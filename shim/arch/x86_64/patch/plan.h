/* How one `syscall` is to be patched. A jump goes over the first bytes of a window of code, and the
 * stub does the whole window's work.
 *
 *     BEFORE   [ five bytes or more | others | syscall ]
 *     AFTER                                  [ syscall | three bytes or more ]
 *
 * BEFORE overwrites one instruction, so every place that a thread or a branch can reach stays
 * valid. AFTER overwrites several: no branch may land inside, and no thread may resume there. */
#pragma once
#include "runtime/base/base.h"

enum { JUMP_SIZE = 5, LARGEST_WINDOW = 48 };
enum { OPCODE_JUMP = 0xe9, OPCODE_BREAKPOINT = 0xcc };

enum plan_kind { PLAN_NONE, PLAN_BEFORE, PLAN_AFTER };

struct plan {
    uintptr_t pc;         /* after the `syscall` */
    uintptr_t start;      /* of the window */
    uint64_t relocations; /* bit N: four bytes at N hold a distance from their instruction */
    enum plan_kind kind;
    uint8_t size;
    bool ends_in_short_branch;
    uint8_t code[LARGEST_WINDOW];
};
