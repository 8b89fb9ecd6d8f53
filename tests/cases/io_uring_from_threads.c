/* Threads wait in io_uring_enter without stopping others, also on rings tied to one thread. A
 * request completes while its thread is blocked elsewhere, and a ring outlives the thread that used
 * it. */
#include "scenes.h"
#include <linux/io_uring.h>

enum { SINGLE_ISSUER = 1 << 12, DEFER_TASKRUN = 1 << 13 };

struct ring {
    int fd, ends[2];
    struct io_uring_params layout;
    char *memory, byte;
    struct io_uring_sqe *entry;
};

static struct ring common;
static atomic_int submitted;

#define FIELD(ring, offset) (*(atomic_uint *)((ring)->memory + (ring)->layout.offset))

static bool set_up(struct ring *ring, unsigned flags) {
    ring->layout = (struct io_uring_params){.flags = flags};
    if ((ring->fd = syscall(SYS_io_uring_setup, 1, &ring->layout)) < 0) return false;
    ring->memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    ring->entry = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, IORING_OFF_SQES);
    CHECK(ring->memory != MAP_FAILED && ring->entry != MAP_FAILED);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ring->ends));
    return true;
}

static void submit_read(struct ring *ring) {
    *ring->entry = (struct io_uring_sqe){
        .opcode = IORING_OP_RECV, .fd = ring->ends[0], .addr = (uintptr_t)&ring->byte, .len = 1};
    FIELD(ring, sq_off.tail)++;
    CHECK_EQ(syscall(SYS_io_uring_enter, ring->fd, 1, 0, 0, NULL, 0), 1);
    submitted++;
}

static long collect(struct ring *ring) {
    unsigned head = FIELD(ring, cq_off.head);
    while (FIELD(ring, cq_off.tail) == head)
        MUST(syscall(SYS_io_uring_enter, ring->fd, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0));
    struct io_uring_cqe *results = (void *)(ring->memory + ring->layout.cq_off.cqes);
    CHECK_EQ(results[head % ring->layout.cq_entries].res, 1);
    FIELD(ring, cq_off.head)++;
    return ring->byte;
}

static long use_own_ring(long argument) {
    struct ring *ring = (struct ring *)argument;
    CHECK(set_up(ring, SINGLE_ISSUER | DEFER_TASKRUN) || set_up(ring, 0));
    for (int round = 0; round < 5; round++) {
        wander();
        submit_read(ring);
        CHECK_EQ(collect(ring), round);
    }
    return 0;
}

static long submit_and_wait_elsewhere(long fd) {
    submit_read(&common);
    return read_one(fd);
}

int main(void) {
    struct ring rings[CROWD];
    struct errand *users[CROWD];
    int release[2];
    become_threaded();
    if (!set_up(&common, 0)) skip("no io_uring");
    for (int i = 0; i < CROWD; i++) users[i] = begin(use_own_ring, (long)&rings[i]);
    for (int round = 0; round < 5; round++) {
        AWAIT(submitted == CROWD * (round + 1));
        for (int i = 0; i < CROWD; i++) put_byte(rings[i].ends[1], round);
    }
    for (int i = 0; i < CROWD; i++) finish(users[i]);

    MUST(pipe(release));
    for (int round = 0; round < 5; round++) {
        submitted = 0;
        struct errand *submitter = begin(submit_and_wait_elsewhere, release[0]);
        AWAIT(submitted);
        dismiss(gather(NULL));
        put_byte(common.ends[1], round);
        CHECK_EQ(collect(&common), round);
        put_byte(release[1], 'x');
        CHECK_EQ(finish(submitter), 'x');
    }
    return passed();
}
