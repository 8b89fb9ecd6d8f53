/* Buffered streams block, even in yield mode: a second coroutine would find their buffer half
 * written. Each line that two coroutines write to a slow pipe must arrive once. */
#include <cstdio>
#include <fstream>
#include <string>
#include <thread>
#include <ucontext.h>
#include <unistd.h>

namespace {

constexpr int WRITERS = 2, LINES = 20000;
constexpr char LINE[] = "a line of some length\n";

ucontext_t scheduler, contexts[WRITERS];
char stacks[WRITERS][64 * 1024];
bool finished;
std::ofstream *stream;
FILE *file;

void write_lines() {
    for (int i = 0; i < LINES; i++) *stream << LINE;
    stream->flush();
    for (int i = 0; i < LINES; i++) fputs(LINE, file);
    fflush(file);
    finished = true;
}

bool runs_without_yielding(int writer) {
    getcontext(&contexts[writer]);
    contexts[writer].uc_stack = {stacks[writer], 0, sizeof stacks[writer]};
    contexts[writer].uc_link = &scheduler;
    makecontext(&contexts[writer], write_lines, 0);
    finished = false;
    swapcontext(&scheduler, &contexts[writer]);
    return finished;
}

} // namespace

int main() {
    int ends[2];
    if (pipe(ends) != 0) return 1;
    stream = new std::ofstream("/dev/fd/" + std::to_string(ends[1]));
    file = fdopen(ends[1], "w");

    size_t total = 0;
    std::thread reader([&] {
        char data[16384];
        for (ssize_t got; (got = read(ends[0], data, sizeof data)) > 0; usleep(1000)) total += got;
    });
    for (int writer = 0; writer < WRITERS; writer++) {
        if (runs_without_yielding(writer)) continue;
        fputs("a coroutine yielded inside a stream\n", stderr);
        _exit(1);
    }
    delete stream;
    fclose(file);
    reader.join();
    return total == 2 * WRITERS * LINES * (sizeof LINE - 1) ? 0 : 1;
}
