#include "runtime/arch/x86_64/assembly.h"

#include <sys/syscall.h>

/* long m_clone(flags, stack, alive, run, m): the new thread calls run(m), which never returns. */
FUNCTION m_clone
    mov %rdx, %r10
    mov %rcx, %r9
    mov $SYS_clone, %eax
    syscall
    test %rax, %rax
    jz m_begin
    ret
END m_clone

FUNCTION m_begin
    .cfi_undefined rip
    mov %r8, %rdi
    call *%r9
    ud2
END m_begin
