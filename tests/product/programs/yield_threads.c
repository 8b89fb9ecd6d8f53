/* Waiting coroutines in many threads and processes, and moving between them. */
#include "yielding.h"

enum { THREADS = 4, PAIRS = 20, EXCHANGES = 50 };

static void serve(long fd) {
    for (int i = 0; i < EXCHANGES; i++) write_x((read_x(fd), fd));
}

static void ask(long fd) {
    for (int i = 0; i < EXCHANGES; i++) read_x((write_x(fd), fd));
}

static int pairs[THREADS][PAIRS][2];

static void open_pairs(void) {
    for (int i = 0; i < THREADS; i++)
        for (int j = 0; j < PAIRS; j++) socket_pair(pairs[i][j]);
}

static void *talk_to_the_next_thread(void *index) {
    for (int i = 0; i < PAIRS; i++) {
        spawn(serve, pairs[(long)index][i][0]);
        spawn(ask, pairs[((long)index + 1) % THREADS][i][1]);
    }
    run_to_end();
    return NULL;
}

static void scheduler_in_each_thread(void) {
    pthread_t threads[THREADS];
    open_pairs();
    START_ALL(threads, talk_to_the_next_thread);
    JOIN_ALL(threads);
}

/* One queue for all threads, so that a waiter is seldom resumed where it began to wait. */

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static struct task *queue[2 * PAIRS];
static unsigned queue_head, queue_tail;
static atomic_int unfinished;

static struct task *exchange(struct task *put) {
    pthread_mutex_lock(&queue_lock);
    if (put) queue[queue_tail++ % COUNT(queue)] = put;
    struct task *taken = queue_head != queue_tail ? queue[queue_head++ % COUNT(queue)] : NULL;
    pthread_mutex_unlock(&queue_lock);
    return taken;
}

static void body_then_yield(void) {
    task_main();
    yield(); /* uc_link would name the first thread's scheduler */
}

static void *run_shared_queue(void *unused) {
    for (struct task *task = NULL; unfinished;) {
        task = exchange(task);
        if (!task) {
            sleep_ms(1);
        } else if (resume(task)) {
            unfinished--;
            task = NULL;
        }
    }
    return unused;
}

static void waiters_move_between_threads(void) {
    pthread_t threads[THREADS];
    open_pairs();
    for (int i = 0; i < COUNT(queue); i++) {
        struct task *task = task_make(i % 2 ? ask : serve, pairs[0][i / 2][i % 2], USUAL_STACK);
        makecontext(&task->context, body_then_yield, 0);
        queue[queue_tail++] = task;
    }
    unfinished = COUNT(queue);
    START_ALL(threads, run_shared_queue);
    JOIN_ALL(threads);
}

/* A thread that lost the race for a connection must not block, with its clients unserved. */

static int listener;
static atomic_bool stopping;

static void echo_once(long fd) {
    write_x((read_x(fd), fd));
    close(fd);
}

static void accept_forever(long unused UNUSED) {
    for (;;) spawn(echo_once, MUST(accept(listener, NULL, NULL)));
}

static void *run_server(void *unused) {
    spawn(accept_forever, 0);
    while (!stopping) run_round();
    return unused;
}

static void be_clients(const struct sockaddr_in *address) {
    for (int i = 0; i < 300; i++) {
        int fd = connect_to(address);
        read_x((write_x(fd), fd));
        close(fd);
    }
}

static void threads_share_a_listener(void) {
    struct sockaddr_in address;
    pthread_t threads[THREADS];
    listener = listen_loopback(&address);
    START_ALL(threads, run_server);
    be_clients(&address);
    stopping = true;
    JOIN_ALL(threads);
}

static void processes_share_a_listener(void) {
    struct sockaddr_in address;
    pid_t children[THREADS];
    listener = listen_loopback(&address);
    spawn(accept_forever, 0);
    run_round();
    for (int i = 0; i < COUNT(children); i++) {
        if ((children[i] = MUST(fork()))) continue;
        run_for(PATIENCE_MS);
        _exit(1);
    }
    be_clients(&address);
    for (int i = 0; i < COUNT(children); i++) {
        MUST(kill(children[i], SIGKILL));
        CHECK_EQ(reap(children[i]), -SIGKILL);
    }
}

static void both_sides_of_a_fork_go_on(void) {
    int ends[2];
    socket_pair(ends);
    spawn(read_x, ends[0]);
    spawn(write_x_later, ends[1]);
    run_round();
    pid_t child = MUST(fork());
    run_to_end();
    if (!child) _exit(0);
    CHECK_EQ(reap(child), 0);
}

static void vfork_child_closes_its_own(void) {
    static int ends[2];
    socket_pair(ends);
    spawn(read_x, ends[0]);
    run_round();
    pid_t child = vfork(); // NOLINT(*-vfork)
    if (!child) _exit(close(ends[0]));
    CHECK_EQ(reap(child), 0);
    spawn(write_x_later, ends[1]);
    run_to_end();
}

static void *wait_forever(void *fd) {
    spawn(read_x, (long)fd);
    for (;;) run_round();
    return NULL;
}

static void idle_thread_can_be_cancelled(void) {
    int ends[2];
    socket_pair(ends);
    pthread_t thread = START(wait_forever, ends[0]);
    settle();
    CHECK_EQ(pthread_cancel(thread), 0);
    CHECK_EQ(JOIN(thread), PTHREAD_CANCELED);
}

MAIN_OF_SCENES(SCENE(scheduler_in_each_thread), SCENE(waiters_move_between_threads),
               SCENE(threads_share_a_listener), SCENE(processes_share_a_listener),
               SCENE(both_sides_of_a_fork_go_on), SCENE(vfork_child_closes_its_own),
               SCENE(idle_thread_can_be_cancelled))
