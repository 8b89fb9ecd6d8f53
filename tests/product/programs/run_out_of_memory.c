/* run_out_of_memory glibc|own: starts threads under a limit on address space until that fails. On
 * stacks of the program's own, what runs out is the memory that barrow or malloc needs. */
#include "observing.h"

#include <sys/resource.h>

enum { MOST = 100000, STACK = 32 << 10, HEADROOM = 8 << 20 };

static pthread_t threads[MOST];
static sem_t release;

static void *wait_for_release(void *unused UNUSED) { return (void *)(long)sem_wait(&release); }

static void limit_address_space(void) {
    char text[256];
    int fd = MUST(open("/proc/self/statm", O_RDONLY));
    rlim_t bytes = atol(read_text(fd, text, sizeof text)) * 4096 + HEADROOM;
    MUST(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}));
}

static void exhaust_and_recover(char *stacks) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK_EQ(pthread_attr_setstacksize(&attributes, STACK), 0);
    long count = 0;
    int error = 0;
    for (; count < MOST; count++) {
        if (stacks) pthread_attr_setstack(&attributes, stacks + count * STACK, STACK);
        if ((error = pthread_create(&threads[count], &attributes, wait_for_release, NULL))) break;
    }
    CHECK_EQ(error, EAGAIN);
    CHECK(count > 10);
    for (long i = 0; i < count; i++) MUST(sem_post(&release));
    for (long i = 0; i < count; i++) CHECK_EQ(JOIN(threads[i]), 0);
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 2);
    char *stacks = NULL;
    if (!strcmp(argv[1], "own"))
        stacks = map((size_t)MOST * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE);
    MUST(sem_init(&release, 0, 0));
    become_threaded();
    limit_address_space();
    for (int round = 0; round < 2; round++) exhaust_and_recover(stacks);
    return passed();
}
