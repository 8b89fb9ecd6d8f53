// A callback throws through foreign calls. Exactly those that it passes must end.
#include "barrow.h"

#include <iostream>
#include <thread>

using callback = long (*)(long);
static long (*call_back)(callback, long);

static uint64_t blocked_after_a_sleep() {
    struct barrow_stats stats;
    std::thread([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        barrow_stats(&stats, sizeof stats);
    }).join();
    return stats.blocked_threads;
}

static long throw_from(long depth) {
    if (depth) return call_back(throw_from, depth - 1);
    throw 42;
}

static long catch_and_report(long depth) {
    try {
        return throw_from(depth);
    } catch (int value) {
        std::cout << "caught " << value << ", blocked " << blocked_after_a_sleep() << '\n';
        return 0;
    }
}

int main() {
    void *library = dlopen("libcrunch.so", RTLD_NOW);
    if (!library) return 1;
    call_back = reinterpret_cast<decltype(call_back)>(dlsym(library, "call_back"));
    std::thread([] {}).join();
    call_back(catch_and_report, 3);
    catch_and_report(3);
}
