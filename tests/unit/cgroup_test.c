/* Each test lays out a /proc/self and the cgroup mounts in a folder of its own. */
#include "runtime/base/cgroup.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct cgroup_quota quota;

static void put(const char *path, const char *text) {
    char folder[256];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static uint64_t cpus(void) { return cgroup_quota_cpus(&quota, "."); }

static uint64_t most_tasks(void) {
    struct cgroup group;
    cgroup_find(&group, ".", "pids");
    return cgroup_most_tasks(&group);
}

TEST(the_lowest_limit_of_a_group_and_those_above_it_applies) {
    put("cgroup", "0::/a.slice/b.service\n");
    put("mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda rw\n"
                     "2 1 0:9 / my\\040groups rw shared:4 master:1 - cgroup2 none rw\n");
    put("my groups/a.slice/cpu.max", "350000 100000\n");
    put("my groups/a.slice/pids.max", "max\n");
    put("my groups/a.slice/b.service/cpu.max", "max 100000\n");
    put("my groups/a.slice/b.service/pids.max", "4915\n");
    put("cpu.max", "1 100000\n");
    assert_int_equal(cpus(), 4);
    assert_int_equal(most_tasks(), 4915);
}

TEST(a_quota_is_followed_as_it_appears_changes_and_is_left) {
    put("cgroup", "0::/a\n");
    put("mountinfo", "2 1 0:9 / groups rw - cgroup2 none rw\n");
    put("groups/a/cgroup.procs", "");
    put("groups/b/cpu.max", "900000 100000\n");
    assert_int_equal(cpus(), 0);
    put("groups/a/cpu.max", "300000 100000\n");
    assert_int_equal(cpus(), 3);
    int kept = quota.quotas[0].number;
    put("groups/a/cpu.max", "50000 10000\n");
    assert_int_equal(cpus(), 5);
    assert_true(hidden_fd_is(kept));
    put("cgroup", "0::/b\n");
    assert_int_equal(cpus(), 9);
}

TEST(a_container_mounts_its_own_group_under_any_name) {
    put("cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1/sub\n3:pids:/docker/1\n0::/docker/1\n");
    put("mountinfo", "2 1 0:7 / set rw - cgroup cgroup rw,cpuset\n"
                     "3 1 0:8 /docker/1/su other rw - cgroup cgroup rw,cpu,cpuacct\n"
                     "4 1 0:8 /docker/1 cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                     "5 1 0:9 /docker/1 pids rw - cgroup cgroup rw,pids\n"
                     "6 1 0:6 / unified rw - cgroup2 none rw\n");
    put("cpu/cpu.cfs_quota_us", "-1\n");
    put("cpu/sub/cpu.cfs_quota_us", "400000\n");
    put("cpu/sub/cpu.cfs_period_us", "100000\n");
    put("pids/pids.max", "100\n");
    put("unified/docker/1/cpu.max", "100000 100000\n");
    assert_int_equal(cpus(), 4);
    assert_int_equal(most_tasks(), 100);
}

TEST(a_mount_that_is_covered_does_not_count) {
    put("cgroup", "0::/box/small\n");
    put("mountinfo", "2 1 0:9 / groups rw - cgroup2 none rw\n"
                     "3 2 0:9 /box groups rw - cgroup2 none rw\n");
    put("groups/cpu.max", "500000 100000\n");
    put("groups/small/cpu.max", "250000 100000\n");
    assert_int_equal(cpus(), 3);
}

TEST(a_group_outside_every_mount_has_no_limit) {
    put("cgroup", "0::/../other\n");
    put("mountinfo", "2 1 0:9 / groups rw - cgroup2 none rw\n");
    put("groups/cpu.max", "300000 100000\n");
    assert_int_equal(cpus(), 0);
    assert_int_equal(most_tasks(), 0);
}

TEST(any_text_leaves_a_folder_that_can_be_climbed) {
    static const char *const pieces[] = {
        "0::", "4:cpu:", "/", "a", " ", "\\", "\\040", "- cgroup2 ", "- cgroup x cpu", "\n", ".."};
    uint64_t random = unit_seed();
    for (int round = 0; round < 2000; round++) {
        char text[256] = "1 2 3 /";
        for (int i = 0; i < 12; i++)
            strncat(text, pieces[random_below(&random, COUNT_OF(pieces))], 16);
        put("mountinfo", text);
        put("cgroup", round % 2 ? "0::/a/a\n" : text + 7);
        struct cgroup group;
        cgroup_find(&group, ".", "cpu");
        if (group.folder[0]) assert_in_range(group.mount_length, 0, strlen(group.folder));
        if (group.folder[0] != '/') assert_int_equal(cgroup_most_tasks(&group), 0);
    }
}

static char home[64];

static int enter(void **unused) {
    (void)unused;
    snprintf(home, sizeof home, "/tmp/cgroup_test.XXXXXX");
    return !mkdtemp(home) || chdir(home);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int leave(void **unused) {
    (void)unused;
    cgroup_quota_close(&quota);
    return hidden_fd_next(0) >= 0 || nftw(home, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(the_lowest_limit_of_a_group_and_those_above_it_applies),
        IN_A_FOLDER(a_quota_is_followed_as_it_appears_changes_and_is_left),
        IN_A_FOLDER(a_container_mounts_its_own_group_under_any_name),
        IN_A_FOLDER(a_mount_that_is_covered_does_not_count),
        IN_A_FOLDER(a_group_outside_every_mount_has_no_limit),
        IN_A_FOLDER(any_text_leaves_a_folder_that_can_be_climbed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
