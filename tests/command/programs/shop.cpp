// shop: idle std::threads and a deadlock of two std::mutexes. Prints "ready", and stays so.
#include <condition_variable>
#include <cstdio>
#include <latch>
#include <mutex>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace shop {
std::mutex till, stock, counter;
std::condition_variable customer;
std::latch both_hold(2);
std::vector<std::thread> staff;

[[gnu::noinline]] void await_customer() {
    std::unique_lock<std::mutex> lock(counter);
    customer.wait(lock, [] { return false; });
}

// The vector grows as it goes, so the threads are created along two paths through the library.
[[gnu::noinline]] void hire(int count) {
    while (count--) staff.emplace_back(await_customer);
}

[[gnu::noinline]] void sell(std::mutex &first, std::mutex &second) {
    std::lock_guard<std::mutex> outer(first);
    both_hold.arrive_and_wait();
    std::lock_guard<std::mutex> inner(second);
}
} // namespace shop

int main() {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    shop::hire(200);
    std::thread one([] { shop::sell(shop::till, shop::stock); });
    std::thread other([] { shop::sell(shop::stock, shop::till); });
    usleep(150000);
    puts("ready");
    fflush(stdout);
    for (;;) pause();
}
