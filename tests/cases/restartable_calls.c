/* Waits for children, locks, FIFOs, futexes, semaphores, message queues and sockets fail with EINTR
 * after a handler, or go on to succeed if it has SA_RESTART. */
#include "scenes.h"
#include <mqueue.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>

enum {
    WAIT,
    FLOCK,
    RECORD,
    FIFO,
    FUTEX,
    SHARED,
    SEM,
    MQ,
    ACCEPT,
    CONNECT,
    RECV,
    WRITE,
    EVENT,
    CALLS
};

static atomic_int handled, word, *shared_word;
static int holder, rival, listener, crowded, ends[2], full[2], event;
static struct sockaddr_in address;
static const struct sockaddr_un name = {AF_UNIX, "socket"};
static pid_t child;
static sem_t semaphore;
static mqd_t queue;

static HANDLER(count) { handled++; }
static void idle(long unused UNUSED) { pause_for_ever(NULL); }
static long lock_record(int fd, short type) {
    return fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = type});
}

static long block(long call) {
    char text[8];
    switch (call) {
    case WAIT: return waitpid(child, NULL, 0);
    case FLOCK: return flock(rival, LOCK_EX);
    case RECORD: return lock_record(rival, F_WRLCK);
    case FIFO: return open("fifo", O_RDONLY);
    case FUTEX: return futex(&word, FUTEX_WAIT_PRIVATE, 0, 0, NULL, 0);
    case SHARED: return futex(shared_word, FUTEX_WAIT, 0, 0, NULL, 0);
    case SEM: return sem_wait(&semaphore);
    case MQ: return mq_receive(queue, text, sizeof text, NULL);
    case ACCEPT: return accept(listener, NULL, NULL);
    case CONNECT: return connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&name, sizeof name);
    case RECV: return recv(ends[0], text, 1, 0);
    case WRITE: return write(full[1], "x", 1);
    default: return read(event, text, 8);
    }
}

static long release(long call) {
    switch (call) {
    case WAIT: return kill(child, SIGKILL);
    case FLOCK: return flock(holder, LOCK_UN);
    case RECORD: return lock_record(holder, F_UNLCK);
    case FIFO: return open("fifo", O_RDWR);
    case FUTEX: AWAIT(futex(&word, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0) == 1); return 0;
    case SHARED: AWAIT(futex(shared_word, FUTEX_WAKE, 1, 0, NULL, 0) == 1); return 0;
    case SEM: return sem_post(&semaphore);
    case MQ: return mq_send(queue, "x", 1, 0);
    case ACCEPT: return connect_to(&address);
    case CONNECT: return accept(crowded, NULL, NULL);
    case RECV: return write(ends[1], "x", 1);
    case WRITE: discard(full[0], PAGE); return 0;
    default: return eventfd_write(event, 1);
    }
}

static void prepare(void) {
    char queue_name[32];
    snprintf(queue_name, sizeof queue_name, "/restartable-%d", getpid());
    queue = mq_open(queue_name, O_RDWR | O_CREAT | O_EXCL, 0600,
                    &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
    mq_unlink(queue_name);
    child = start_child(idle, 0);
    holder = MUST(open("lock", O_RDWR | O_CREAT, 0600));
    rival = MUST(open("lock", O_RDWR));
    MUST(flock(holder, LOCK_EX));
    MUST(lock_record(holder, F_WRLCK));
    MUST(mkfifo("fifo", 0600));
    shared_word = map(PAGE, PROT_READ | PROT_WRITE, MAP_SHARED);
    sem_init(&semaphore, 0, 0);
    listener = listen_loopback(&address);
    crowded = MUST(socket(AF_UNIX, SOCK_STREAM, 0));
    MUST(bind(crowded, (void *)&name, sizeof name));
    MUST(listen(crowded, 0));
    MUST(block(CONNECT));
    tcp_pair(ends);
    MUST(pipe(full));
    fill(full[1]);
    event = MUST(eventfd(0, 0));
}

int main(void) {
    become_threaded();
    const char *folder = enter_scratch_folder();
    prepare();
    for (int call = 0; call < CALLS; call++) {
        if (call == MQ && queue < 0) continue;
        handle(SIGUSR1, count, 0);
        long outcome = interrupt(begin(block, call), SIGUSR1);
        if (outcome != -EINTR) FAIL("wanted call %d to fail with EINTR, got %ld", call, outcome);
        handle(SIGUSR1, count, SA_RESTART);
        handled = 0;
        struct errand *waiter = begin(block, call);
        SIGNAL_UNTIL(handled >= 2 || waiter->done, waiter->thread, SIGUSR1);
        if (waiter->done) FAIL("wanted call %d to restart, got %ld", call, finish(waiter));
        MUST(release(call));
        if ((outcome = finish(waiter)) < 0)
            FAIL("wanted call %d to succeed, got %ld", call, outcome);
    }
    unlink("lock"), unlink("fifo"), unlink("socket");
    MUST(rmdir(folder));
    return passed();
}
