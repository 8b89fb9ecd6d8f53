#include "shim/yield/turns.h"
#include "shim/coroutine/moments.h"
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { SLOTS = 512 };

/* A turn runs out, since its holder may die or be cancelled. */
#define TURN_LENGTH (200 * MILLISECOND)

static _Atomic int64_t *slots; /* when the present turn runs out */

bool turns_start(void) {
    slots = mmap(NULL, SLOTS * sizeof *slots, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                 -1, 0);
    return slots != MAP_FAILED;
}

__attribute__((noinline)) static _Atomic int64_t *slot_of(int fd, short events) {
    struct stat status;
    if (fstat(fd, &status) != 0) return slots;
    return &slots[(status.st_ino * 2 + (events == POLLOUT)) % SLOTS];
}

bool turn_begin_if_ready(struct turn *turn, int fd, short events) {
    turn->slot = slot_of(fd, events);
    int64_t now = moment_now(), previous = *turn->slot;
    turn->until = now + TURN_LENGTH;
    if (previous > now || !atomic_compare_exchange_strong(turn->slot, &previous, turn->until))
        return false;

    if (poll(&(struct pollfd){.fd = fd, .events = events}, 1, 0) > 0) return true;
    turn_end(turn);
    return false;
}

void turn_end(const struct turn *turn) {
    int64_t own = turn->until;
    atomic_compare_exchange_strong(turn->slot, &own, 0);
}
