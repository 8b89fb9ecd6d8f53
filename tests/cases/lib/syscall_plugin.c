/* A plugin that makes its system calls itself. */
#include <sys/syscall.h>

long plugin_read(long fd, void *buffer, long size) {
    long result;
    __asm__ volatile("mov %1, %%eax; syscall"
                     : "=&a"(result)
                     : "i"(SYS_read), "D"(fd), "S"(buffer), "d"(size)
                     : "rcx", "r11", "memory");
    return result;
}
