/* The mask given to io_uring_enter is the calling thread's for the wait, and a ring's registered
 * index stays good for the thread that registered it. */
#include "scenes.h"
#include <linux/io_uring.h>

enum { REGISTER_RING_FDS = 20, ENTER_REGISTERED_RING = 1 << 4 };

static int ring;
static __thread volatile int handled;

static HANDLER(note) { handled++; }

static long wait_with_mask(long extended) {
    sigset_t none;
    sigemptyset(&none);
    struct io_uring_getevents_arg arguments = {.sigmask = (uintptr_t)&none, .sigmask_sz = 8};
    long outcome =
        OUTCOME(syscall(SYS_io_uring_enter, ring, 0, 1,
                        IORING_ENTER_GETEVENTS | (extended ? IORING_ENTER_EXT_ARG : 0),
                        extended ? (void *)&arguments : &none, extended ? sizeof arguments : 8));
    CHECK(handled && is_blocked(SIGUSR1));
    return outcome;
}

static long use_index(long unused UNUSED) {
    struct io_uring_rsrc_update update = {.offset = -1U, .data = ring};
    if (syscall(SYS_io_uring_register, ring, REGISTER_RING_FDS, &update, 1) != 1) return 0;
    for (int round = 0; round < 30; round++) {
        wander();
        MUST(syscall(SYS_io_uring_enter, update.offset, 0, 0, ENTER_REGISTERED_RING, NULL, 0));
    }
    return 0;
}

int main(void) {
    if ((ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0})) < 0)
        skip("no io_uring");
    handle(SIGUSR1, note, SA_RESTART);
    mask(SIG_BLOCK, SIGUSR1);
    struct bystanders *others = gather(NULL);
    for (int extended = 0; extended < 2; extended++)
        CHECK_EQ(interrupt(begin(wait_with_mask, extended), SIGUSR1), -EINTR);
    finish(begin(use_index, 0));
    dismiss(others);
    return passed();
}
