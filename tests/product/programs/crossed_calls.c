/* crossed_calls record|compare|compare-in-coroutine FILE FIRST_SEED COUNT
 *
 * Each seed crosses a kind of descriptor, a call, its flags and settings, and two events that may
 * interrupt it. `record` runs natively, and keeps what the kernel did at each step and what it left
 * behind. `compare` plays the same scenes, and prints those that go otherwise. */
#include "scenes.h"
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <ucontext.h>

/* clang-format off */
#define KINDS(X) X(PIPE) X(PACKET_PIPE) X(FIFO) X(TERMINAL) X(COUNTER) X(UNIX_STREAM) X(TCP) \
    X(UNIX_PACKETS) X(UNIX_DATAGRAM) X(UDP) X(TCP_LISTENER) X(UNIX_LISTENER)
#define CALLS(X) X(READ) X(READV) X(WRITE) X(WRITEV) X(POLL) X(SELECT) X(EPOLL) X(SPLICE) \
    X(SENDFILE) X(RECV) X(RECVMSG) X(RECVMMSG) X(SEND) X(SENDMSG) X(SENDMMSG) X(ACCEPT)
#define EVENTS(X) X(ENOUGH) X(A_LITTLE) X(PEER_CLOSES) X(SIGNAL) X(RESTARTING_SIGNAL) X(CANCEL) \
    X(CLOSE) X(REPLACE) X(TIMEOUT) X(PEER_RESETS) X(LAST_WORDS) X(SHUT_READ) X(SHUT_WRITE) \
    X(SHUT_BOTH) X(PEER_SHUTS_READ) X(PEER_SHUTS_WRITE)
/* clang-format on */
#define AS_VALUE(name) name,
#define AS_TEXT(name) #name,
enum kind { KINDS(AS_VALUE) };
enum call { CALLS(AS_VALUE) };
enum event { EVENTS(AS_VALUE) };
static const char *const kind_names[] = {KINDS(AS_TEXT)}, *const call_names[] = {CALLS(AS_TEXT)},
                         *const event_names[] = {EVENTS(AS_TEXT)};

enum {
    WORKERS = 12,
    SMALL = 8,
    LARGE = 400000, /* more than any buffer here */
    BATCH = 3,
    TIMEOUT_MS = 30,
    STEPS = 2,
    FIRST_NUMBER = 100, /* so that nothing reuses a closed number by chance */
};

/* What is chosen */

static struct {
    uint64_t seed;
    enum kind kind;
    enum call call;
    enum event events[STEPS];
    int flags;
    bool outward, large, has_limit, has_low_water, has_some, was_empty, is_shared, nonblocking;
} scene;

static uint64_t random_state;

static unsigned below(unsigned end) {
    uint64_t mixed = random_state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (mixed ^ mixed >> 31) % end;
}

static bool is_socket(void) { return scene.kind >= UNIX_STREAM; }
static bool is_listener(void) { return scene.kind >= TCP_LISTENER; }
static bool is_stream(void) { return scene.kind == UNIX_STREAM || scene.kind == TCP; }
static bool polls(void) { return scene.call >= POLL && scene.call <= EPOLL; }
static bool times_out(void) { return scene.events[0] == TIMEOUT; }

static bool has_event(enum event event) {
    return scene.events[0] == event || scene.events[1] == event;
}

static bool loses_its_number(void) { return has_event(CLOSE) || has_event(REPLACE); }

static bool makes_sense(void) {
    bool copies = scene.call == SPLICE || scene.call == SENDFILE;
    if (times_out() && !is_socket() && !polls()) return false;
    if (scene.events[1] == TIMEOUT) return false;
    /* The caller may run between the two halves of this, which only a stream's reader cannot tell.
     */
    if (has_event(LAST_WORDS) && (!is_stream() || polls() || scene.call == RECVMMSG)) return false;
    /* A poll notices a closed number when it next wakes, which a shutdown may or may not make it.
     */
    if (polls() && loses_its_number() &&
        (scene.events[0] >= SHUT_READ || scene.events[1] >= SHUT_READ))
        return false;
    if (is_listener() ? scene.outward || (scene.call != ACCEPT && !polls()) : scene.call == ACCEPT)
        return false;
    if (scene.outward && (scene.kind == UDP || scene.kind == COUNTER || scene.kind == TERMINAL))
        return false; /* these do not fill, or not at any one moment */
    return !copies || scene.kind == PIPE || scene.kind == FIFO || is_stream();
}

static void choose(uint64_t seed) {
    static const int inward[] = {0, 0, MSG_WAITALL, MSG_WAITALL, MSG_PEEK, MSG_PEEK | MSG_WAITALL};
    random_state = (scene.seed = seed) * 1000003;
    do {
        scene.kind = below(3) ? below(COUNT(kind_names)) : UNIX_STREAM + below(2);
        enum call call = scene.call = below(is_socket() ? COUNT(call_names) : RECV);
        for (int i = 0; i < STEPS; i++)
            scene.events[i] = below(is_socket() ? COUNT(event_names) : PEER_RESETS);
        scene.outward = polls() || call == SPLICE
                            ? !below(3)
                            : call == WRITE || call == WRITEV || call == SENDFILE ||
                                  (call >= SEND && call <= SENDMMSG);
    } while (!makes_sense());
    scene.flags = scene.outward ? (below(4) ? 0 : MSG_NOSIGNAL) : inward[below(COUNT(inward))];
    if (scene.call == RECVMMSG) scene.flags = below(2) ? 0 : MSG_WAITFORONE;
    if (!below(30)) scene.flags |= MSG_DONTWAIT;
    if (scene.call < RECV || scene.call == ACCEPT) scene.flags = 0;
    scene.large =
        scene.outward && !polls() && scene.call != SPLICE && scene.kind <= TCP && below(2);
    scene.has_limit = times_out() || !below(4);
    scene.has_low_water = is_stream() && !scene.outward && !below(5);
    scene.has_some = !scene.outward && !below(4);
    scene.was_empty = !scene.outward && below(2);
    scene.is_shared = !below(4);
    scene.nonblocking = !below(30);
}

static void describe(void) {
    printf("seed %lu: %s %s%s, flags %#x%s%s%s%s%s%s%s; %s, %s\n", scene.seed,
           kind_names[scene.kind], call_names[scene.call], scene.outward ? " outward" : "",
           scene.flags, scene.large ? ", large" : "", scene.has_limit ? ", time limit" : "",
           scene.has_low_water ? ", low water" : "", scene.has_some ? ", some data" : "",
           scene.was_empty ? ", found empty" : "", scene.is_shared ? ", shared" : "",
           scene.nonblocking ? ", non-blocking" : "", event_names[scene.events[0]],
           event_names[scene.events[1]]);
    fflush(stdout);
}

/* What is seen */

#define FACTS(X)                                                                                   \
    X(steps_waited)                                                                                \
    X(result) X(detail) X(was_early) X(sigpipes) X(handled) X(left) X(next) X(peer_sees)
#define AS_FIELD(name) long name;
struct facts {
    FACTS(AS_FIELD)
};

enum { UNSETTLED = -1, PART = 1000000, CANCELLED };

/* The stage */

static int own, peer, watcher, pipe_ends[2], file;
static struct sockaddr_storage address;
static socklen_t address_size;
static int spare[64], spare_count;
static bool own_is_gone, in_coroutine;
static char data[LARGE], received[SMALL * BATCH], letter;
static struct facts seen;
static atomic_int caller_tid, sigpipes, handled;
static atomic_bool returned;

static int keep(long fd) {
    CHECK(spare_count < COUNT(spare));
    return spare[spare_count++] = (int)fd;
}

static void set_option(int fd, int name, int value) {
    MUST(setsockopt(fd, SOL_SOCKET, name, &value, sizeof value));
}

static void set_nonblocking(int fd, bool nonblocking) {
    int flags = MUST(fcntl(fd, F_GETFL));
    MUST(fcntl(fd, F_SETFL, nonblocking ? flags | O_NONBLOCK : flags & ~O_NONBLOCK));
}

static void open_fifo(int ends[2]) {
    char path[64];
    snprintf(path, sizeof path, "fifo-%d", getpid());
    MUST(mkfifo(path, 0600));
    ends[0] = MUST(open(path, O_RDONLY | O_NONBLOCK));
    ends[1] = MUST(open(path, O_WRONLY));
    set_nonblocking(ends[0], false);
    MUST(unlink(path));
}

static int open_listener(void) {
    int fd = scene.kind == UNIX_LISTENER ? MUST(socket(AF_UNIX, SOCK_STREAM, 0))
                                         : bind_loopback(SOCK_STREAM, (void *)&address);
    if (scene.kind == UNIX_LISTENER)
        MUST(bind(fd, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)));
    set_option(fd, SO_RCVBUF, 16384);
    set_option(fd, SO_SNDBUF, 16384);
    MUST(listen(fd, 16));
    address_size = sizeof address;
    MUST(getsockname(fd, (void *)&address, &address_size));
    return fd;
}

static int dial(void) {
    int fd = MUST(socket(address.ss_family, SOCK_STREAM, 0));
    set_option(fd, SO_RCVBUF, 16384);
    set_option(fd, SO_SNDBUF, 16384);
    if (connect(fd, (void *)&address, address_size) != 0)
        CHECK(errno == ECONNREFUSED || errno == ECONNRESET);
    return fd;
}

/* The first end reads, where only one can. */
static void open_ends(int ends[2]) {
    struct sockaddr_in places[2];
    struct termios raw = {0};
    switch (scene.kind) {
    case PIPE: MUST(pipe(ends)); break;
    case PACKET_PIPE: MUST(pipe2(ends, O_DIRECT)); break;
    case FIFO: open_fifo(ends); break;
    case TERMINAL:
        cfmakeraw(&raw);
        MUST(openpty(&ends[1], &ends[0], NULL, &raw, NULL));
        break;
    case COUNTER: ends[1] = MUST(dup(ends[0] = MUST(eventfd(0, 0)))); break;
    case UNIX_STREAM: MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends)); break;
    case UNIX_PACKETS: MUST(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends)); break;
    case UNIX_DATAGRAM: MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends)); break;
    case TCP: {
        int listener = keep(open_listener());
        ends[1] = dial();
        ends[0] = MUST(accept(listener, NULL, NULL));
        for (int i = 0; i < 2; i++)
            MUST(setsockopt(ends[i], SOL_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
        break;
    }
    case UDP:
        for (int i = 0; i < 2; i++) ends[i] = bind_loopback(SOCK_DGRAM, &places[i]);
        for (int i = 0; i < 2; i++) MUST(connect(ends[i], (void *)&places[!i], sizeof *places));
        break;
    default: ends[0] = open_listener(), ends[1] = -1;
    }
}

/* The file gets that number, and is still the only one that has it. */
static void open_at_high_numbers(int ends[2]) {
    int first = spare_count;
    for (int fd; (fd = MUST(dup(file))) < FIRST_NUMBER / 2 || (close(fd), false);) keep(fd);
    int last = spare_count;
    open_ends(ends);
    for (int i = first; i < last; i++) MUST(close(spare[i]));
    memmove(&spare[first], &spare[last], (spare_count - last) * sizeof *spare);
    spare_count -= last - first;
}

static bool has_bytes_in_flight(void) {
    int queued = 0, unsent = 0;
    setsockopt(peer, SOL_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    return ioctl(own, SIOCOUTQ, &queued) == 0 && ioctl(own, SIOCOUTQNSD, &unsent) == 0 &&
           queued != unsent;
}

static void fill_own(void) {
    while (fill(own) && scene.kind == TCP) AWAIT(!has_bytes_in_flight());
}

static void give(int count) {
    char bytes[SMALL];
    if (is_listener()) {
        keep(dial());
    } else if (scene.kind == COUNTER) {
        eventfd_write(peer, count);
    } else if (peer >= 0) {
        for (int i = 0; i < count; i++) bytes[i] = letter++;
        is_socket() ? send(peer, bytes, count, MSG_NOSIGNAL) : write(peer, bytes, count);
    }
}

static long try_own(void) {
    char bytes[64] = "";
    if (is_socket() && !is_listener())
        return OUTCOME(scene.outward ? send(own, bytes, 1, MSG_DONTWAIT | MSG_NOSIGNAL)
                                     : recv(own, bytes, sizeof bytes, MSG_DONTWAIT));
    set_nonblocking(own, true);
    long outcome = OUTCOME(is_listener()   ? accept(own, NULL, NULL)
                           : scene.outward ? write(own, bytes, 1)
                                           : read(own, bytes, sizeof bytes));
    set_nonblocking(own, false);
    return is_listener() && outcome >= 0 ? close(outcome) : outcome;
}

static void set_stage(void) {
    int ends[2];
    spare_count = 0;
    open_at_high_numbers(ends);
    own = ends[scene.outward];
    peer = ends[!scene.outward];
    own_is_gone = false;
    letter = 'a';
    if (peer >= 0 && scene.kind != COUNTER) set_nonblocking(peer, true);
    if (scene.is_shared) MUST(close(MUST(dup(own))));
    if (scene.has_limit && is_socket() && !polls()) {
        struct timeval limit = {times_out() ? 0 : 100, TIMEOUT_MS * 1000L};
        MUST(setsockopt(own, SOL_SOCKET, scene.outward ? SO_SNDTIMEO : SO_RCVTIMEO, &limit,
                        sizeof limit));
    }
    if (scene.has_low_water) set_option(own, SO_RCVLOWAT, SMALL / 2);
    if (scene.was_empty) CHECK_EQ(try_own(), -EAGAIN);
    if (scene.has_some) give(1);
    if (scene.has_some && scene.kind == TERMINAL) poll(&(struct pollfd){own, POLLIN, 0}, 1, -1);
    if (scene.outward && !scene.large) fill_own();
    if (scene.nonblocking) set_nonblocking(own, true);
    if (scene.call == EPOLL) {
        struct epoll_event event = {.events = EPOLLRDHUP | (scene.outward ? EPOLLOUT : EPOLLIN)};
        MUST(epoll_ctl(watcher = keep(MUST(epoll_create1(0))), EPOLL_CTL_ADD, own, &event));
    }
    if (scene.call == SPLICE) {
        MUST(pipe(pipe_ends));
        keep(pipe_ends[0]), keep(pipe_ends[1]);
        if (scene.outward) CHECK_EQ(write(pipe_ends[1], data, PAGE), PAGE);
    }
}

/* The call */

static long make_poll(int milliseconds) {
    struct pollfd asked = {own, scene.outward ? POLLOUT : POLLIN | POLLRDHUP, 0};
    struct epoll_event event = {0};
    struct timeval limit = {milliseconds / 1000, milliseconds % 1000 * 1000L};
    fd_set set;
    FD_ZERO(&set);
    FD_SET(own, &set);
    long result = scene.call == POLL ? poll(&asked, 1, milliseconds)
                  : scene.call == EPOLL
                      ? epoll_wait(watcher, &event, 1, milliseconds)
                      : select(own + 1, scene.outward ? NULL : &set, scene.outward ? &set : NULL,
                               NULL, milliseconds < 0 ? NULL : &limit);
    seen.detail = scene.call == SELECT ? FD_ISSET(own, &set) : asked.revents | event.events;
    /* A peer that closes wakes the caller before it has freed what it had not read. */
    if (seen.detail & POLLHUP) seen.detail &= ~POLLOUT;
    return result;
}

static long make_batch(char *buffer, size_t size) {
    struct iovec parts[BATCH];
    struct mmsghdr batch[BATCH];
    for (int i = 0; i < BATCH; i++) {
        parts[i] = (struct iovec){scene.outward ? buffer : buffer + i * size, size};
        batch[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    long count = scene.outward ? sendmmsg(own, batch, BATCH, scene.flags)
                               : recvmmsg(own, batch, BATCH, scene.flags, NULL);
    for (int i = 0; i < count; i++)
        seen.detail = seen.detail * 10 + (batch[i].msg_len == size ? 9 : batch[i].msg_len > 0);
    return count;
}

static size_t size_of_call(void) { return scene.large ? LARGE : scene.outward ? PAGE : SMALL; }

static long make_call(void) {
    size_t size = size_of_call();
    char *buffer = scene.outward ? data : received;
    struct iovec parts[] = {{buffer, 3}, {buffer, 0}, {buffer + 3, size - 3}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT(parts)};
    switch (scene.call) {
    case READ: return read(own, buffer, size);
    case READV: return readv(own, parts, COUNT(parts));
    case WRITE: return write(own, buffer, size);
    case WRITEV: return writev(own, parts, COUNT(parts));
    case SPLICE:
        return scene.outward ? splice(pipe_ends[0], NULL, own, NULL, size, 0)
                             : splice(own, NULL, pipe_ends[1], NULL, size, 0);
    case SENDFILE: return sendfile(own, file, &(off_t){0}, size);
    case RECV: return recv(own, buffer, size, scene.flags);
    case RECVMSG: return recvmsg(own, &message, scene.flags);
    case SEND: return send(own, buffer, size, scene.flags);
    case SENDMSG: return sendmsg(own, &message, scene.flags);
    case RECVMMSG:
    case SENDMMSG: return make_batch(buffer, size);
    case ACCEPT: {
        int fd = accept(own, NULL, NULL);
        return fd < 0 ? fd : close(fd);
    }
    default: return make_poll(times_out() ? TIMEOUT_MS : scene.has_limit ? 100000 : -1);
    }
}

static void call_and_note(void) {
    double began = now_ms();
    caller_tid = gettid();
    long result = OUTCOME(make_call());
    /* How much a stream takes before it is full is up to the kernel's mood. */
    bool is_part = scene.large && scene.call != SENDMMSG && result > 0 && result < LARGE;
    seen.result = is_part ? PART : result;
    seen.was_early = times_out() && now_ms() - began < TIMEOUT_MS / 2.0 && result == -EAGAIN &&
                     !scene.nonblocking && !(scene.flags & MSG_DONTWAIT);
    if (!scene.outward && !polls() && scene.kind != COUNTER)
        for (int i = 0; i < COUNT(received); i++)
            seen.detail = (seen.detail * 31 + received[i]) % 1000003;
    returned = true;
}

static void *be_caller(void *unused) {
    static char stack[1 << 16];
    static ucontext_t scheduler, coroutine;
    if (!in_coroutine) return call_and_note(), unused;
    MUST(getcontext(&coroutine));
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, call_and_note, 0);
    while (!returned) MUST(swapcontext(&scheduler, &coroutine));
    return NULL;
}

/* The events */

static pthread_t caller;
static bool has_joined;

static bool has_ended(void) {
    void *value;
    if (!has_joined && pthread_tryjoin_np(caller, &value) == 0) {
        has_joined = true;
        if (value == PTHREAD_CANCELED && !returned) seen.result = CANCELLED;
    }
    return has_joined;
}

static bool is_asleep(void) {
    char path[64], text[512] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", caller_tid);
    int fd = caller_tid ? open(path, O_RDONLY) : -1;
    if (fd >= 0 && read(fd, text, sizeof text - 1) < 0) text[0] = '\0';
    if (fd >= 0) close(fd);
    return !returned && strstr(text, ") S ");
}

static bool drain_peer(void) {
    static char sink[LARGE];
    bool took = false;
    while (peer >= 0 && read(peer, sink, sizeof sink) > 0) took = true;
    if (took && scene.kind == TCP) setsockopt(peer, SOL_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    return took;
}

/* Returns whether the call has ended. The kernel wakes a thread as part of the event, so one that
 * is asleep afterwards goes on waiting. barrow may notice later, and is given time if it should. */
static bool settles(bool drains, bool should_end) {
    double limit = now_ms() + PATIENCE_MS / 2.0;
    /* A terminal's input passes through a kernel thread, and TCP has timers. */
    int looks = drains && scene.kind == TCP ? 400 : scene.kind == TERMINAL ? 30 : 4;
    for (int quiet = 0; !has_ended(); usleep(quiet ? 1000 : 200)) {
        quiet = is_asleep() && !(drains && drain_peer()) ? quiet + 1 : 0;
        if (should_end ? now_ms() > limit : quiet > looks) return false;
    }
    return true;
}

static void close_peer(void) {
    if (peer >= 0) MUST(close(peer));
    peer = -1;
}

/* A peer that closes with input unread resets the connection. */
static void reset_by_peer(void) {
    if (peer < 0) return;
    if (!scene.outward && !own_is_gone) send(own, "?", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    close_peer();
}

static void replace_own(void) {
    int other[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, other));
    MUST(dup2(keep(other[0]), own));
    keep(other[1]);
}

static void bring_about(enum event event) {
    int before = handled;
    switch (event) {
    case ENOUGH:
        if (!scene.outward) give(SMALL);
        break;
    case A_LITTLE:
        if (!scene.outward) give(1);
        break;
    case PEER_CLOSES: close_peer(); break;
    case PEER_RESETS: reset_by_peer(); break;
    case LAST_WORDS:
        if (!scene.outward) give(SMALL);
        reset_by_peer();
        break;
    case SIGNAL:
    case RESTARTING_SIGNAL:
        CHECK_EQ(pthread_kill(caller, event == SIGNAL ? SIGUSR1 : SIGUSR2), 0);
        AWAIT(handled != before || has_ended());
        break;
    case CANCEL: CHECK_EQ(pthread_cancel(caller), 0); break;
    case CLOSE: close(own), own_is_gone = true; break;
    case REPLACE: replace_own(), own_is_gone = true; break;
    case TIMEOUT: AWAIT(has_ended()); break;
    case SHUT_READ: shutdown(own, SHUT_RD); break;
    case SHUT_WRITE: shutdown(own, SHUT_WR); break;
    case SHUT_BOTH: shutdown(own, SHUT_RDWR); break;
    case PEER_SHUTS_READ: shutdown(peer, SHUT_RD); break;
    case PEER_SHUTS_WRITE: shutdown(peer, SHUT_WR); break;
    }
}

static HANDLER(count_sigpipe) { sigpipes++; }
static HANDLER(count_signal) { handled++; }

/* What the call has left for those that follow: data, an error, and its hold on the file. */
static void look_afterwards(void) {
    seen.sigpipes = sigpipes;
    seen.handled = handled;
    if (!own_is_gone) {
        if (scene.outward) drain_peer();
        seen.left = try_own();
        if (!scene.outward) seen.next = try_own();
        /* TCP makes room, and hears of a close, in its own time. */
        if (scene.outward && scene.kind == TCP && seen.left == -EAGAIN) seen.left = 1;
    } else if (peer >= 0 && scene.kind != TCP && scene.kind != TERMINAL) {
        struct pollfd asked = {peer, 0, 0};
        MUST(poll(&asked, 1, 0));
        seen.peer_sees = asked.revents;
    }
}

static void play(const struct facts *expected) {
    seen = (struct facts){0};
    caller_tid = sigpipes = handled = 0;
    returned = has_joined = false;
    memset(received, 0, sizeof received);
    set_stage();
    caller = START(be_caller, 0);
    bool drains = false;
    for (long step = 0;; step++) {
        bool should_end = expected && step >= expected->steps_waited;
        seen.steps_waited = step;
        if ((step || !times_out()) && settles(drains, should_end)) break;
        /* Whatever the events have left waiting is fed, and then interrupted. */
        enum event event = step < STEPS ? scene.events[step] : step == STEPS ? ENOUGH : SIGNAL;
        if (step > STEPS + 2) describe(), FAIL("wanted the call to end, got a hang");
        bring_about(event);
        drains = event == ENOUGH && scene.outward;
    }
    look_afterwards();
    close(own);
    close_peer();
    while (spare_count) close(spare[--spare_count]);
}

/* Comparing */

static bool differs(const struct facts *expected) {
    if (!memcmp(&seen, expected, sizeof seen)) return false;
    describe();
#define SHOW_IF_DIFFERENT(name)                                                                    \
    if (seen.name != expected->name)                                                               \
        printf("    %s: wanted %ld, got %ld\n", #name, expected->name, seen.name);
    FACTS(SHOW_IF_DIFFERENT)
    fflush(stdout);
    return true;
}

/* A coroutine's wait holds no file, since nothing says when it is abandoned. And a thread whose
 * coroutines all wait can be cancelled, whatever they wait in. */
static bool suits_a_coroutine(void) {
    return !loses_its_number() && !(scene.call == SENDFILE && has_event(CANCEL));
}

/* Natively a caller may run in the middle of an event. Such a scene has no one right outcome. */
static void record(struct facts *facts) {
    play(NULL);
    *facts = seen;
    play(NULL);
    if (memcmp(facts, &seen, sizeof seen) != 0) facts->steps_waited = UNSETTLED;
}

static int work(struct facts *all, bool records, uint64_t first_seed, int worker, int count) {
    int differences = 0;
    handle(SIGPIPE, count_sigpipe, SA_RESTART);
    handle(SIGUSR1, count_signal, 0);
    handle(SIGUSR2, count_signal, SA_RESTART);
    become_threaded();
    file = MUST(memfd_create("sent", 0));
    CHECK_EQ(write(file, data, LARGE), LARGE);
    for (int i = worker; i < count; i += WORKERS) {
        choose(first_seed + i);
        if (in_coroutine && !suits_a_coroutine()) continue;
        if (records) {
            record(&all[i]);
        } else if (all[i].steps_waited != UNSETTLED) {
            play(&all[i]);
            differences += differs(&all[i]);
        }
    }
    return differences > 0;
}

int main(int argc, char **argv) {
    if (argc != 5) FAIL("usage: crossed_calls record|compare|compare-in-coroutine FILE SEED COUNT");
    bool records = !strcmp(argv[1], "record");
    in_coroutine = !strcmp(argv[1], "compare-in-coroutine");
    int count = atoi(argv[4]), fd = MUST(open(argv[2], O_RDWR | (records ? O_CREAT : 0), 0600));
    size_t size = count * sizeof(struct facts);
    if (records) MUST(ftruncate(fd, (off_t)size));
    CHECK((size_t)MUST(lseek(fd, 0, SEEK_END)) >= size);
    struct facts *all = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(all != MAP_FAILED);

    pid_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        if (!(workers[i] = MUST(fork())))
            exit(work(all, records, strtoull(argv[3], NULL, 0), i, count));
    int failures = 0;
    for (int i = 0; i < WORKERS; i++) failures += reap(workers[i]) != 0;
    if (failures) return 1;
    int unsettled = 0;
    for (int i = 0; i < count; i++) unsettled += all[i].steps_waited == UNSETTLED;
    CHECK_BETWEEN(unsettled, 0, 1 + count / 50.0);
    become_threaded();
    return passed();
}
