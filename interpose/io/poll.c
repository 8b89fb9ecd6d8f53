/* poll and select. As on Linux, the call reads what it is asked once, and holds those files. After
 * each wake-up it looks at whatever their numbers name by then. */
#include "interpose/io/io.h"
#include "interpose/io/polling.h"

#include <poll.h>
#include <sys/select.h>

enum {
    SETS = 3,
    SET_WORDS = FD_SETSIZE / 64,
    ASKED_AT_ONCE = 256,
    PLAIN_INPUT = POLLIN | POLLRDNORM,
    OUTPUT = POLLOUT | POLLWRNORM | POLLWRBAND,
};

/* How the one call differs from the other. */
struct poller {
    long number; /* of the call that waits in the kernel */
    /* Asks the kernel what the program has asked, with no timeout. */
    long (*ask)(struct thread *t);
    /* Returns how many descriptors that is. */
    long (*count)(struct thread *t);
    /* Describes them. False if the program's memory has failed. */
    bool (*describe)(struct thread *t, struct io_wait *wait);
    io_attempt *attempt;
};

static void describe_one(struct thread *t, struct io_hold *hold, int fd, unsigned events) {
    io_describe(hold, fd < 0 ? NULL : descriptor_of(t, fd), fd, POLLER, events);
    hold->answer = 0;
}

/* Fills in every hold's answer. */
static long ask_about_holds(struct thread *t) {
    struct io_wait *wait = &t->wait.io;
    struct pollfd asked[ASKED_AT_ONCE];
    for (uint32_t first = 0; first < wait->count; first += ASKED_AT_ONCE) {
        struct io_hold *holds = wait->holds + first;
        uint32_t count = MIN(wait->count - first, ASKED_AT_ONCE);
        for (uint32_t i = 0; i < count; i++)
            asked[i] = (struct pollfd){holds[i].number, (short)holds[i].waiter.events, 0};
        long result;
        while ((result = sys(SYS_poll, asked, count, 0)) == -EINTR) {
        }
        if (result < 0) return result;
        for (uint32_t i = 0; i < count; i++) holds[i].answer = (uint16_t)asked[i].revents;
    }
    return 0;
}

static long ask_lending(struct thread *t, long (*ask)(struct thread *t)) {
    uint64_t lent = signals_lend_to_files(t);
    long result;
    while ((result = ask(t)) == -EINTR) {
    }
    if (UNLIKELY(lent)) signals_reclaim(t, lent);
    return result;
}

static long find_answers(struct thread *t, struct io_hold *holds) {
    if (!io_was_seen_readable(t, holds)) return ask_lending(t, ask_about_holds);
    holds->answer = holds->waiter.events & PLAIN_INPUT;
    return 0;
}

/* A server that has just been told EAGAIN asks this, and then neither poll need be made. */
static unsigned options_for(const struct io_wait *wait) {
    const struct io_hold *hold = wait->holds;
    if (wait->count != 1 || !hold->d || hold->waiter.events & OUTPUT ||
        !(hold->waiter.events & PLAIN_INPUT))
        return 0;
    return IO_WANTS_ONLY_INPUT | (descriptor_is_socket(hold->d) ? IO_TRUSTS_EVENTS : 0);
}

/* Returns IO_GOES_ON to enter the loop, or else what that would return. */
static INLINE long begin(struct thread *t, const struct poller *poller, nanos limit) {
    long count = t->call.until ? poller->count(t) : 0;
    if (count < 0) return count;
    /* Describing many costs more than asking twice. */
    if (count > IO_FEW_HOLDS || !t->call.until) {
        long result = t->call.waited ? 0 : ask_lending(t, poller->ask);
        if (result) return result;
        if (!t->call.until) return signal_interrupts(t) ? IO_SIGNALLED : IO_LATE;
    }
    struct io_wait *wait = &t->wait.io;
    bool has_room = io_begin(t, (size_t)count, poller->attempt, IO_POLLS | IO_BY_NUMBER);
    wait->limit = limit;
    if (!has_room) return IO_CANNOT_WAIT;
    if (!poller->describe(t, wait)) {
        FOR_EACH_HOLD (hold, wait) hold->is_held = false;
        return -EFAULT;
    }
    wait->options |= options_for(wait);
    return IO_GOES_ON;
}

static INLINE long poll_until_ready(struct thread *t, const struct poller *poller, nanos limit) {
    for (;; io_end(t)) {
        uint64_t hidden = signals_hidden_from_files(t);
        long result = io_has_begun(t) ? IO_GOES_ON : begin(t, poller, limit);
        if (result == IO_GOES_ON) result = io_wait(t, result);
        if (UNLIKELY(result == IO_CANNOT_WAIT)) {
            io_end(t);
            if (!(result = polling_wait_in_kernel(t, poller->number, 0, hidden))) continue;
        }
        if (LIKELY(result != IO_CLOSED)) return polling_result(result);
    }
}

static bool has_ended(long result) { return !call_is_unfinished(result) && result != IO_SUSPENDED; }

static void report_time_left(struct thread *t, uintptr_t address, nanos unit) {
    if (!address || !t->call.until) return;
    struct timespec left = timespec_of(call_time_left(t));
    left.tv_nsec /= unit;
    copy_out(address, &left, sizeof left);
}

/* poll */

static long ask_poll(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    return (unsigned)a[1] ? sys(SYS_poll, a[0], a[1], 0) : 0;
}

static long count_polled(struct thread *t) { return (unsigned)arguments_of(t)[1]; }

static uintptr_t entry_of(const struct thread *t, const struct io_hold *hold) {
    return arguments_of(t)[0] + (size_t)(hold - t->wait.io.holds) * sizeof(struct pollfd);
}

static bool describe_polled(struct thread *t, struct io_wait *wait) {
    FOR_EACH_HOLD (hold, wait) {
        struct pollfd asked;
        if (!copy_in(&asked, entry_of(t, hold), sizeof asked)) return false;
        describe_one(t, hold, asked.fd, (unsigned short)asked.events);
    }
    return true;
}

static long attempt_poll(struct thread *t, struct io_hold *holds) {
    long ready = find_answers(t, holds);
    if (ready < 0) return ready;
    FOR_EACH_HOLD (hold, &t->wait.io) {
        if (!copy_out(entry_of(t, hold) + offsetof(struct pollfd, revents), &hold->answer,
                      sizeof hold->answer))
            return -EFAULT;
        ready += hold->answer != 0;
    }
    return ready ?: -EAGAIN;
}

long call_poll(struct thread *t) {
    static const struct poller poller = {SYS_poll, ask_poll, count_polled, describe_polled,
                                         attempt_poll};
    const uint64_t *a = arguments_of(t);
    bool is_precise = number_of(t) == SYS_ppoll;
    if (is_precise && call_begins(t)) {
        long error = polling_limit_by_timespec(t, a[2]) ?: signal_mask_replace(t, a[3], a[4]);
        if (error) return error;
    }
    if (UNLIKELY(descriptors_are_opaque(t))) return polling_leave_to_kernel(t, 3);
    long result =
        poll_until_ready(t, &poller, is_precise ? 0 : polling_limit_by_milliseconds(t, (int)a[2]));
    if (is_precise && has_ended(result)) report_time_left(t, a[2], 1);
    return result;
}

/* select */

static const struct {
    uint16_t asked, answers;
} set_events[SETS] = {
    {POLLIN | POLLRDBAND, POLLIN | POLLRDBAND | POLLHUP | POLLERR | POLLNVAL},
    {POLLOUT | POLLWRBAND, POLLOUT | POLLWRBAND | POLLERR | POLLNVAL},
    {POLLPRI, POLLPRI | POLLNVAL},
};

struct sets {
    uint64_t words[SETS][SET_WORDS];
};

static unsigned words_selected(const struct thread *t) {
    return ((unsigned)arguments_of(t)[0] + 63) / 64;
}

static bool sets_copy_in(struct thread *t, struct sets *sets) {
    const uint64_t *a = arguments_of(t);
    unsigned words = words_selected(t), spare_bits = words * 64 - (unsigned)a[0];
    for (int i = 0; i < SETS && words; i++) {
        memset(sets->words[i], 0, words * sizeof(uint64_t));
        if (a[i + 1] && !copy_in(sets->words[i], a[i + 1], words * sizeof(uint64_t))) return false;
        sets->words[i][words - 1] &= ~0UL >> spare_bits;
    }
    return true;
}

static long sets_copy_out(struct thread *t, const struct sets *sets, long result) {
    const uint64_t *a = arguments_of(t);
    for (int i = 0; i < SETS; i++)
        if (a[i + 1] && !copy_out(a[i + 1], sets->words[i], words_selected(t) * sizeof(uint64_t)))
            return -EFAULT;
    return result;
}

static uint64_t in_any_set(const struct sets *sets, unsigned word) {
    return sets->words[0][word] | sets->words[1][word] | sets->words[2][word];
}

static long ask_select(struct thread *t) {
    struct sets sets;
    if (!words_selected(t)) return 0;
    if (!sets_copy_in(t, &sets)) return -EFAULT;
    long result = sys(SYS_pselect6, arguments_of(t)[0], sets.words[0], sets.words[1], sets.words[2],
                      &(struct timespec){0});
    return result > 0 ? sets_copy_out(t, &sets, result) : result;
}

static long count_selected(struct thread *t) {
    struct sets sets;
    long count = 0;
    if (!sets_copy_in(t, &sets)) return -EFAULT;
    for (unsigned word = 0; word < words_selected(t); word++)
        for (uint64_t left = in_any_set(&sets, word); left; left &= left - 1) count++;
    return count;
}

/* The program may have changed the sets since they were counted. */
static bool describe_selected(struct thread *t, struct io_wait *wait) {
    struct sets sets;
    struct io_hold *hold = wait->holds, *end = hold + wait->count;
    if (!sets_copy_in(t, &sets)) return false;
    for (unsigned word = 0; word < words_selected(t); word++) {
        for (uint64_t left = in_any_set(&sets, word); left && hold < end; left &= left - 1) {
            unsigned bit = (unsigned)__builtin_ctzl(left), events = 0;
            for (int i = 0; i < SETS; i++)
                if (sets.words[i][word] >> bit & 1) events |= set_events[i].asked;
            describe_one(t, hold++, (int)(word * 64 + bit), events);
        }
    }
    while (hold < end) describe_one(t, hold++, -1, 0);
    return true;
}

/* A number that is not open fails a new call. One that is closed later counts as ready. */
static long attempt_select(struct thread *t, struct io_hold *holds) {
    if (!t->call.waited && !t->wait.io.has_joined) return ask_lending(t, ask_select) ?: -EAGAIN;
    long ready = find_answers(t, holds);
    if (ready < 0) return ready;
    struct sets sets = {0};
    FOR_EACH_HOLD (hold, &t->wait.io) {
        for (int i = 0; i < SETS; i++) {
            if (!(hold->waiter.events & set_events[i].asked) ||
                !(hold->answer & set_events[i].answers))
                continue;
            sets.words[i][hold->number / 64] |= 1UL << hold->number % 64;
            ready++;
        }
    }
    return ready ? sets_copy_out(t, &sets, ready) : -EAGAIN;
}

static long begin_select(struct thread *t) {
    const uint64_t *a = arguments_of(t);
    if (number_of(t) == SYS_pselect6) {
        uint64_t mask[2] = {0};
        if (a[5] && !copy_in(mask, a[5], sizeof mask)) return -EFAULT;
        return polling_limit_by_timespec(t, a[4]) ?: signal_mask_replace(t, mask[0], mask[1]);
    }
    struct timeval given;
    if (!a[4] || t->call.until != NEVER) return 0;
    if (!copy_in(&given, a[4], sizeof given)) return -EFAULT;
    struct timespec length = {nanos_add(given.tv_sec, given.tv_usec / 1000000),
                              given.tv_usec % 1000000 * MICROSECOND};
    if (length.tv_sec < 0 || length.tv_nsec < 0) return -EINVAL;
    call_limit_after(t, nanos_of(length));
    return 0;
}

/* Past FD_SETSIZE only the kernel knows how much of the sets it will read. */
long call_select(struct thread *t) {
    static const struct poller poller = {SYS_pselect6, ask_select, count_selected,
                                         describe_selected, attempt_select};
    const uint64_t *a = arguments_of(t);
    long result = call_begins(t) ? begin_select(t) : 0;
    if (result) return result;
    if (descriptors_are_opaque(t) || (unsigned)a[0] > FD_SETSIZE)
        return polling_leave_to_kernel(t, 5);
    result = poll_until_ready(t, &poller, 0);
    if (result == 0) result = sets_copy_out(t, &(struct sets){0}, 0);
    if (has_ended(result)) report_time_left(t, a[4], number_of(t) == SYS_select ? MICROSECOND : 1);
    return result;
}
