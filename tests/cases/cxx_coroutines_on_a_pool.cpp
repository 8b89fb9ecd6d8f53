/* C++20 coroutines hop between the threads of a pool and block there, seeing each thread's own
 * thread-local storage. The pool rests on the library's futex-based latch and stoppable waits. */
#include "check.hpp"
#include <atomic>
#include <condition_variable>
#include <coroutine>
#include <deque>
#include <latch>
#include <mutex>
#include <thread>
#include <vector>

enum { WORKERS = 4, TASKS = 40, HOPS = 10 };

static std::mutex mutex;
static std::condition_variable_any work;
static std::deque<std::coroutine_handle<>> queue;
static std::latch finished(TASKS);
static std::atomic<long> total;
static thread_local pid_t own_tid;

struct Hop : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) {
        std::lock_guard lock(mutex);
        queue.push_back(handle);
        work.notify_one();
    }
};

struct Task {
    struct promise_type {
        Task get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
    };
};

/* Not inlined: a compiler may keep a thread-local's address across a suspension. */
[[gnu::noinline]] static void block_here() {
    usleep(100);
    CHECK(own_tid == gettid());
}

static Task travel(int id) {
    long sum = 0;
    for (int hop = 0; hop < HOPS; hop++) {
        co_await Hop{};
        block_here();
        sum += id;
    }
    total += sum;
    finished.count_down();
}

static void serve(std::stop_token stop) {
    own_tid = gettid();
    std::unique_lock lock(mutex);
    while (work.wait(lock, stop, [] { return !queue.empty(); })) {
        auto next = queue.front();
        queue.pop_front();
        lock.unlock();
        next.resume();
        lock.lock();
    }
}

int main() {
    std::vector<std::jthread> pool;
    for (int i = 0; i < WORKERS; i++) pool.emplace_back(serve);
    for (int id = 0; id < TASKS; id++) travel(id);
    finished.wait();
    pool.clear();
    CHECK(total == HOPS * TASKS * (TASKS - 1) / 2);
    return passed();
}
