// Boost.Fiber: six threads steal fibers from each other. The fibers sleep, block their thread,
// share a mutex and pass values through a channel.
#include <boost/fiber/algo/work_stealing.hpp>
#include <boost/fiber/all.hpp>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <thread>
#include <vector>

#include <unistd.h>

namespace fibers = boost::fibers;

constexpr int THREADS = 6, FIBERS = 40, STEPS = 30;

static fibers::mutex guard;
static fibers::condition_variable all_done;
static bool done;
static long steps;

static void produce(fibers::buffered_channel<int> *channel) {
    for (int step = 1; step <= STEPS; step++) {
        if (step % 10 == 0) usleep(100);
        if (step % 10 == 5) boost::this_fiber::sleep_for(std::chrono::microseconds(100));
        channel->push(step);
        std::lock_guard<fibers::mutex> held(guard);
        long seen = steps;
        boost::this_fiber::yield();
        steps = seen + 1;
    }
}

static void help() {
    fibers::use_scheduling_algorithm<fibers::algo::work_stealing>(THREADS);
    std::unique_lock<fibers::mutex> held(guard);
    all_done.wait(held, [] { return done; });
}

int main() { // NOLINT(bugprone-exception-escape): that fails the test
    std::vector<std::thread> helpers;
    helpers.reserve(THREADS);
    for (int i = 1; i < THREADS; i++) helpers.emplace_back(help);
    fibers::use_scheduling_algorithm<fibers::algo::work_stealing>(THREADS);

    fibers::buffered_channel<int> channel(8);
    std::vector<fibers::fiber> producers;
    producers.reserve(FIBERS);
    for (int i = 0; i < FIBERS; i++) producers.emplace_back(produce, &channel);
    long sum = 0;
    for (int i = 0; i < FIBERS * STEPS; i++) sum += channel.value_pop();
    for (auto &producer : producers) producer.join();
    {
        std::lock_guard<fibers::mutex> held(guard);
        done = true;
    }
    all_done.notify_all();
    std::printf("%ld steps, sum %ld\n", steps, sum);
    std::fflush(stdout);
    _exit(0); // a thief may still be looking at the queue of a thread that ends
}
