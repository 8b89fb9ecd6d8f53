/* What the compiler expects of libc, without vector registers, which hold the program's values. */
#include "runtime/arch/x86_64/assembly.h"

FUNCTION memcpy
    mov %rdi, %rax
    mov %rdx, %rcx
    rep movsb
    ret
END memcpy

FUNCTION memset
    mov %rdi, %r8
    mov %esi, %eax
    mov %rdx, %rcx
    test $~0x3f0, %rdx /* a few whole pairs of words, to be zeroed, are quicker by hand */
    jnz 2f
    test %eax, %eax
    jnz 2f
    test $16, %cl
    jz 1f
    mov %rax, -8(%rdi,%rcx)
    mov %rax, -16(%rdi,%rcx)
    sub $16, %rcx
1:  jrcxz 3f
4:  mov %rax, -8(%rdi,%rcx)
    mov %rax, -16(%rdi,%rcx)
    mov %rax, -24(%rdi,%rcx)
    mov %rax, -32(%rdi,%rcx)
    sub $32, %rcx
    jnz 4b
    jmp 3f
2:  rep stosb
3:
    mov %r8, %rax
    ret
END memset

FUNCTION memcmp
    xor %eax, %eax
    xor %ecx, %ecx
1:  cmp %rdx, %rcx
    je 2f
    movzbl (%rdi,%rcx), %eax
    movzbl (%rsi,%rcx), %r8d
    inc %rcx
    sub %r8d, %eax
    jz 1b
2:  ret
END memcmp

FUNCTION strlen
    mov $-1, %rax
1:  inc %rax
    cmpb $0, (%rdi,%rax)
    jne 1b
    ret
END strlen

/* clang turns some calls of memcmp into this. */
    .globl bcmp
    .hidden bcmp
    .set bcmp, memcmp
