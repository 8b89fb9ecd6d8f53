/* A start that fails leaves the process as it was, since the program then runs natively. */
#include "runtime/base/hidden_fd.h"
#include "runtime/base/text.h"
#include "tests/unit/stage.h"

#include <fcntl.h>
#include <sys/resource.h>

struct footprint {
    uint64_t threads, mapped_kb, descriptors, gs_base;
};

static void read_status_line(const char *line, void *argument) {
    struct footprint *footprint = argument;
    uint64_t *field = text_skip(&line, "Threads:")  ? &footprint->threads
                      : text_skip(&line, "VmSize:") ? &footprint->mapped_kb
                                                    : NULL;
    while (*line == ' ' || *line == '\t') line++;
    if (field) CHECK(text_take_number(&line, 10, field));
}

static struct footprint measure(void) {
    struct footprint footprint = {0};
    CHECK(text_read_lines("/proc/self/status", read_status_line, &footprint));
    for (int fd = 0; fd < 1100; fd++) footprint.descriptors += sys(SYS_fcntl, fd, F_GETFD) >= 0;
    __asm__ volatile("rdgsbase %0" : "=r"(footprint.gs_base));
    return footprint;
}

static void set_soft_limit(int resource, rlim_t value) {
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0);
    limit.rlim_cur = MIN(value, limit.rlim_max);
    CHECK(setrlimit(resource, &limit) == 0);
}

/* Each is given a little more at every attempt, and -1 to lift the limit. */
static void (*ration)(long attempt, const struct footprint *before);

static void ration_threads(long attempt, const struct footprint *before) {
    stage_kernel_limit = attempt < 0 ? 0 : (unsigned)(before->threads + attempt);
}

static void ration_descriptors(long attempt, const struct footprint *before) {
    set_soft_limit(RLIMIT_NOFILE, attempt < 0 ? 1024 : before->descriptors + attempt);
}

static void ration_memory(long attempt, const struct footprint *before) {
    set_soft_limit(RLIMIT_AS,
                   attempt < 0 ? RLIM_INFINITY : (before->mapped_kb + 32 * attempt) << 10);
}

static void fail_until_there_is_enough(void) {
    static char marker;
    __asm__ volatile("wrgsbase %0" ::"r"(&marker));
    struct runtime_options options = stage_options(2);
    const struct footprint before = measure();
    for (long attempt = 0;; attempt++) {
        ration(attempt, &before);
        const char *failure = runtime_start(&options);
        ration(-1, &before);
        if (!failure) {
            CHECK(attempt >= 2 && ms.count == M_FEWEST && gs_count() == 1 &&
                  m_self()->current == gs.first);
            while (stage_ms_started < M_FEWEST - 1) clock_pause(100 * MICROSECOND);
            return;
        }
        struct footprint after = measure();
        CHECK(after.threads == 1 && after.mapped_kb == before.mapped_kb);
        CHECK(after.descriptors == before.descriptors && hidden_fd_next(0) == -1);
        CHECK(after.gs_base == before.gs_base && !stage_ms_started);
    }
}

TEST(without_threads) {
    ration = ration_threads;
    stage_in_child(fail_until_there_is_enough, "threads");
}

TEST(without_descriptors) {
    ration = ration_descriptors;
    stage_in_child(fail_until_there_is_enough, "descriptors");
}

TEST(without_memory) {
    ration = ration_memory;
    stage_in_child(fail_until_there_is_enough, "memory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_threads),
        cmocka_unit_test(without_descriptors),
        cmocka_unit_test(without_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
