/* The patcher on this machine's libc. */
#include "shim/arch/call_site.h"
#include "shim/code/loader.h"
#include "tests/patch/stage.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

enum { ROUNDS = 50, PAUSE_NS = 100000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t posted;
static bool done;

static void pause_briefly(void) { nanosleep(&(struct timespec){0, PAUSE_NS}, NULL); }

static void *wait_in_every_way(void *unused) {
    pthread_barrier_wait(&barrier);
    pthread_rwlock_rdlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
    sem_wait(&posted);
    pthread_mutex_lock(&mutex);
    while (!done) pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void use_threads(void) {
    pthread_t thread;
    done = false;
    pthread_rwlock_wrlock(&rwlock);
    assert_int_equal(pthread_create(&thread, NULL, wait_in_every_way, NULL), 0);
    pthread_barrier_wait(&barrier);
    pause_briefly();
    pthread_rwlock_unlock(&rwlock);
    pause_briefly();
    sem_post(&posted);
    pause_briefly();
    pthread_mutex_lock(&mutex);
    done = true;
    pthread_cond_signal(&changed);
    pause_briefly();
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

static void use_descriptors(void) {
    int ends[2], poller = epoll_create1(0);
    char byte = 0;
    struct epoll_event event = {.events = EPOLLIN};
    struct iovec part = {&byte, 1};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_int_equal(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event), 0);
    assert_int_equal(write(ends[1], &byte, 1) + send(ends[1], &byte, 1, 0), 2);
    assert_int_equal(writev(ends[1], &part, 1) + sendmsg(ends[1], &message, 0), 2);
    assert_int_equal(epoll_wait(poller, &event, 1, -1), 1);
    assert_int_equal(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1), 1);
    assert_int_equal(read(ends[0], &byte, 1) + recv(ends[0], &byte, 1, 0), 2);
    assert_int_equal(readv(ends[0], &part, 1) + recvmsg(ends[0], &message, 0), 2);
    assert_int_equal(accept4(ends[0], NULL, NULL, 0), -1);
    assert_int_equal(fcntl(ends[0], F_GETFD), 0);
    assert_int_equal(close(ends[0]) + close(ends[1]) + close(poller), 0);

    struct stat status;
    int fd = open("/dev/null", O_WRONLY);
    assert_int_equal(fstat(fd, &status), 0);
    assert_int_equal(pwrite(fd, &byte, 1, 0), 1);
    fsync(fd);
    close(fd);
}

static void use_the_rest(void) {
    static ucontext_t earlier, later;
    static bool swapped;
    sigset_t mask;
    getcontext(&earlier);
    swapped = !swapped;
    if (swapped) swapcontext(&later, &earlier);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
    sched_yield();
    assert_int_equal(syscall(STAGE_CALL, 41), 42);
}

TEST(hot_sites_stop_trapping) {
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&posted, 0, 0);
    stage_traps = 0;
    stage_dispatch(true);
    for (int round = 0; round < ROUNDS; round++) {
        use_threads();
        use_descriptors();
        use_the_rest();
    }
    stage_dispatch(false);
    /* Two threads may trap at one site before it is patched, but not round after round. */
    assert_in_range(stage_traps, 30, stage_patched() + ROUNDS / 5);
}

static volatile sig_atomic_t handled;
static void count_signal(int number) { handled += number == SIGUSR1; }

TEST(the_return_from_a_signal_is_never_patched) {
    struct sigaction action = {.sa_handler = count_signal};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR1, NULL, &action);
    uint8_t restorer[9];
    memcpy(restorer, (void *)action.sa_restorer, sizeof restorer);
    stage_dispatch(true);
    for (int i = 0; i < 3; i++) kill(getpid(), SIGUSR1);
    stage_dispatch(false);
    assert_int_equal(handled, 3);
    assert_memory_equal(restorer, (void *)action.sa_restorer, sizeof restorer);
}

static char description[100];

static void describe(const greg_t *from) {
    struct barrow_registers registers = {
        .rip = from[REG_RIP], .rsp = from[REG_RSP], .rbp = from[REG_RBP], .rbx = from[REG_RBX]};
    call_site_describe(&registers, description, sizeof description);
}

/* It runs first, while `write` still traps, and keeps it so. */
TEST(a_call_is_traced_out_of_libc) {
    struct module libc;
    assert_true(loader_find_module((uintptr_t)dlsym(RTLD_NEXT, "fflush"), &libc));
    interpose.glibc.libc = libc.code;
    int (*flush)(FILE *) = dlsym(dlopen(CALLER_LIBRARY, RTLD_NOW), "caller_flush");
    FILE *file = fopen("/dev/null", "w");
    code_guard.sharers++;
    stage_on_trap = describe;
    stage_dispatch(true);
    flush(file);
    stage_dispatch(false);
    stage_on_trap = NULL;
    code_guard.sharers--;
    fclose(file);

    static const char module[] = "libcaller.so+";
    assert_memory_equal(description, module, sizeof module - 1);
    Dl_info place;
    assert_true(dladdr((void *)flush, &place));
    assert_true(dladdr((char *)place.dli_fbase + strtoul(description + sizeof module - 1, NULL, 0),
                       &place));
    assert_string_equal(place.dli_sname, "caller_flush");
}

TEST(an_unknown_place_is_given_as_a_number) {
    struct barrow_registers registers = {.rip = 0x1235};
    call_site_describe(&registers, description, sizeof description);
    assert_string_equal(description, "0x1234");
    call_site_describe(&registers, description, 4);
    assert_in_range(strlen(description), 0, 3);
}

int main(void) {
    stage_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_traced_out_of_libc),
        cmocka_unit_test(an_unknown_place_is_given_as_a_number),
        cmocka_unit_test(hot_sites_stop_trapping),
        cmocka_unit_test(the_return_from_a_signal_is_never_patched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
