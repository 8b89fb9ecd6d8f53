/* Each thread keeps its own exceptions while it blocks during unwinding or in a catch block.
 * Cancellation and pthread_exit unwind C++ frames, and thread_local destructors run last. */
#include "check.hpp"
#include <atomic>
#include <cxxabi.h>
#include <future>
#include <poll.h>
#include <semaphore.h>
#include <thread>
#include <vector>

enum { READ, SLEEP, POLL, SEMAPHORE, EXIT, WAYS };

static std::atomic<int> unwound, rethrown, destroyed, started;
static int ends[2];
static sem_t never;

struct Slow {
    int in_flight;
    ~Slow() {
        usleep(300);
        CHECK(std::uncaught_exceptions() == in_flight);
    }
};

static void throw_own(int id) {
    for (int round = 0; round < 10; round++) try {
            try {
                Slow slow{1};
                throw id;
            } catch (...) {
                Slow slow{1};
                usleep(300);
                throw;
            }
        } catch (int caught) {
            CHECK(caught == id);
        }
    throw id;
}

struct Counted {
    std::atomic<int> &count;
    ~Counted() { count++; }
};

static void *be_unwound(void *argument) {
    static thread_local Counted local{destroyed};
    char byte;
    try {
        Counted frame{unwound};
        started++;
        switch (reinterpret_cast<long>(argument)) {
        case READ: CHECK(read(ends[0], &byte, 1) == 1); break;
        case SLEEP: sleep(100); break;
        case POLL: poll(nullptr, 0, -1); break;
        case SEMAPHORE: sem_wait(&never); break;
        default: pthread_exit(PTHREAD_CANCELED);
        }
    } catch (abi::__forced_unwind &) {
        rethrown++;
        throw;
    }
    return nullptr;
}

int main() {
    std::vector<std::future<void>> futures;
    for (int id = 0; id < 8; id++) futures.push_back(std::async(std::launch::async, throw_own, id));
    for (int id = 0; id < 8; id++) {
        int caught = -1;
        try {
            futures[id].get();
        } catch (int value) {
            caught = value;
        }
        CHECK(caught == id);
    }

    CHECK(pipe(ends) == 0 && sem_init(&never, 0, 0) == 0);
    for (long way = 0; way < WAYS; way++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, nullptr, be_unwound, reinterpret_cast<void *>(way)) == 0);
        do usleep(5000);
        while (started == way);
        if (way != EXIT) pthread_cancel(thread);
        CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
        CHECK(unwound == way + 1 && rethrown == way + 1 && destroyed == way + 1);
    }
    return passed();
}
