/* Every signal has its default action in a threaded process, whether it is raised, sent to a
 * blocked thread, sent from outside or unblocked later. A fault or abort kills even when its signal
 * is blocked or ignored. */
#include "scenes.h"

enum { RAISE, TO_THREAD, FROM_OUTSIDE, UNBLOCKED_LATER, WAYS };

static int way, ready[2], release[2];

static void suffer(long number) {
    signal(number, SIG_DFL);
    mask(way == UNBLOCKED_LATER ? SIG_BLOCK : SIG_UNBLOCK, number);
    close(release[1]);
    if (way == RAISE) raise(number);
    if (way == TO_THREAD) {
        struct errand *reader = begin(read_one, release[0]);
        pthread_kill(reader->thread, number);
        put_byte(ready[1], 'r');
        _exit(finish(reader));
    }
    if (way == UNBLOCKED_LATER) {
        kill(getpid(), number);
        mask(SIG_UNBLOCK, number);
    }
    put_byte(ready[1], 'r');
    CHECK_EQ(read_one(release[0]), 0);
}

static void check_default(int number) {
    bool harmless =
        number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH;
    MUST(pipe(ready));
    MUST(pipe(release));
    pid_t child = start_child(suffer, number);
    close(ready[1]);
    read_one(ready[0]);
    if (way == FROM_OUTSIDE) MUST(kill(child, number));
    if (harmless) close(release[1]);
    int status = reap(child);
    if (status != (harmless ? 0 : -number)) FAIL("signal %d, way %d: got %d", number, way, status);
    if (!harmless) close(release[1]);
    close(release[0]);
    close(ready[0]);
}

static void *crash(void *argument) {
    int number = (long)argument;
    way ? (void)signal(number, SIG_IGN) : mask(SIG_BLOCK, number);
    if (number == SIGSEGV) *(volatile char *)map(PAGE, PROT_NONE, MAP_PRIVATE) = 1;
    if (number == SIGILL) __asm__ volatile("ud2");
    if (number == SIGTRAP) __asm__ volatile("int3");
    if (number == SIGFPE) __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" ::: "rax", "rcx", "rdx");
    if (number == SIGABRT) abort();
    return NULL;
}

static void crash_in_thread(long number) { JOIN(START(crash, number)); }

int main(void) {
    become_threaded();
    for (way = 0; way < WAYS; way++) {
        for (int number = 1; number <= SIGSYS; number++)
            if (number < SIGSTOP || number > SIGTTOU) check_default(number);
        check_default(SIGRTMIN);
        check_default(SIGRTMAX);
    }
    int faults[] = {SIGSEGV, SIGILL, SIGTRAP, SIGFPE, SIGABRT};
    for (way = 0; way < 2; way++)
        for (int i = 0; i < COUNT(faults); i++)
            CHECK_EQ(reap(start_child(crash_in_thread, faults[i])), -faults[i]);
    return passed();
}
