/* In yield mode coroutines wait inside handlers of exceptions, and in destructors while they
 * unwind. Each keeps its own exceptions, and so does the scheduler. */
#include "check.hpp"

#include <exception>
#include <ucontext.h>

namespace {

constexpr int COROUTINES = 4, SCHEDULERS_OWN = -1;

ucontext_t scheduler, contexts[COROUTINES];
char stacks[COROUTINES][64 * 1024];
bool finished[COROUTINES];
int inside;

void nap(int id) { usleep(2000 * (id + 1)); }

int present_exception() {
    try {
        throw;
    } catch (int value) {
        return value;
    }
}

struct Lingerer {
    int id;
    ~Lingerer() {
        nap(id);
        CHECK(std::uncaught_exceptions() == 1);
    }
};

void catch_and_wait(int id) {
    try {
        Lingerer lingerer{id};
        throw int{id};
    } catch (const int &caught) {
        inside++;
        while (inside < COROUTINES) nap(id);
        nap(id);
        CHECK(caught == id && present_exception() == id);
    }
    finished[id] = true;
}

[[gnu::noinline]] void prepare(int id) {
    getcontext(&contexts[id]);
    contexts[id].uc_stack = {stacks[id], 0, sizeof stacks[id]};
    contexts[id].uc_link = &scheduler;
    makecontext(&contexts[id], reinterpret_cast<void (*)()>(catch_and_wait), 1, id);
}

[[gnu::noinline]] bool resume(int id) {
    if (!finished[id]) swapcontext(&scheduler, &contexts[id]);
    CHECK(std::uncaught_exceptions() == 0 && present_exception() == SCHEDULERS_OWN);
    return finished[id];
}

} // namespace

int main() {
    for (int id = 0; id < COROUTINES; id++) prepare(id);
    try {
        throw int{SCHEDULERS_OWN};
    } catch (int) {
        for (bool all = false; !all;) {
            all = true;
            for (int id = 0; id < COROUTINES; id++) all &= resume(id);
        }
    }
    return passed();
}
