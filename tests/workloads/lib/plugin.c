/* What chaos loads and unloads: a library with a system call of its own to patch. */
#include <sys/syscall.h>

long plugin_read(long fd, void *buffer, long size) {
    long result = SYS_read;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(fd), "S"(buffer), "d"(size)
                     : "rcx", "r11", "memory");
    return result;
}
