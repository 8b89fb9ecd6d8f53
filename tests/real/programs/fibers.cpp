// Boost.Context fibers on small stacks in 64 threads. They block, throw, and move between threads.
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include <pthread.h>
#include <unistd.h>

using boost::context::fiber;

constexpr int THREADS = 64, FIBERS = 8, STEPS = 50, TRAVELLERS = 128, MOVES = 100;

static std::atomic<int> steps, exceptions, unwound, moves;
static thread_local int thread_number;
static pthread_barrier_t everyone;

// Out of line, or the compiler would keep one thread's address across a switch.
[[gnu::noipa]] static int current_thread() { return thread_number; }

template <typename Body> static fiber make_fiber(Body body) {
    return fiber(std::allocator_arg, boost::context::protected_fixedsize_stack(32 * 1024), body);
}

// Thread n's fibers pass numbers to thread n + 1's through a pipe, so most reads block on a fiber's
// stack.
static void relay(int in, int out) {
    struct Witness {
        ~Witness() { unwound++; }
    };
    const int me = current_thread(), before = (me + THREADS - 1) % THREADS;
    std::vector<fiber> fibers;
    for (int index = 0; index < FIBERS; index++)
        fibers.push_back(make_fiber([=](fiber &&caller) {
            Witness witness;
            const int rounding = (me + index) % 2 ? FE_UPWARD : FE_DOWNWARD;
            std::fesetround(rounding);
            for (int step = 0; step < STEPS; step++) {
                int serial = step * FIBERS + index, sent = me * 1000 + serial, got = -1;
                if (write(out, &sent, sizeof sent) == sizeof sent &&
                    read(in, &got, sizeof got) == sizeof got)
                    steps += got == before * 1000 + serial && current_thread() == me &&
                             std::fegetround() == rounding;
                caller = std::move(caller).resume();
            }
            try {
                usleep(2000);
                throw std::out_of_range("done");
            } catch (const std::out_of_range &) {
                exceptions++;
            }
            return std::move(caller).resume(); // Never resumed: destroying the fiber unwinds it.
        }));
    for (int step = 0; step <= STEPS; step++)
        for (fiber &next : fibers) next = std::move(next).resume();
}

struct Inbox {
    std::mutex lock;
    std::condition_variable filled;
    std::deque<fiber> fibers;

    void put(fiber &&traveller) {
        std::lock_guard<std::mutex> held(lock);
        fibers.push_back(std::move(traveller));
        filled.notify_one();
    }
    fiber take() {
        std::unique_lock<std::mutex> held(lock);
        filled.wait(held, [this] { return !fibers.empty(); });
        fiber traveller = std::move(fibers.front());
        fibers.pop_front();
        return traveller;
    }
};
static Inbox inboxes[THREADS];

// Each fiber runs one step in a thread and is then handed to the next thread.
static void travel() {
    const int me = current_thread();
    for (int n = 0; n < TRAVELLERS / THREADS; n++)
        inboxes[me].put(make_fiber([me](fiber &&caller) {
            for (int move = 0; move < MOVES; move++) {
                if (move) caller = std::move(caller).resume();
                if (move % 20 == 0) usleep(100);
                moves += current_thread() == (me + move) % THREADS;
            }
            return std::move(caller);
        }));
    for (int n = 0; n < TRAVELLERS / THREADS * MOVES; n++)
        if (fiber traveller = inboxes[me].take().resume())
            inboxes[(me + 1) % THREADS].put(std::move(traveller));
}

int main() {
    static int pipes[THREADS][2];
    for (int *ends : pipes)
        if (pipe(ends)) return 1;
    pthread_barrier_init(&everyone, nullptr, THREADS);
    std::vector<std::thread> threads;
    for (int n = 0; n < THREADS; n++)
        threads.emplace_back([n] {
            thread_number = n;
            pthread_barrier_wait(&everyone);
            relay(pipes[n][0], pipes[(n + 1) % THREADS][1]);
            travel();
        });
    for (std::thread &thread : threads) thread.join();
    std::printf("%d steps, %d exceptions, %d unwound, %d moves\n", +steps, +exceptions, +unwound,
                +moves);
}
