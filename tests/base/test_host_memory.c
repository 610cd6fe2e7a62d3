/* Reading how much memory is free, from made-up copies of Linux's files. */
#include <stdio.h>

#include "base/host_memory.h"
#include "support/folder.h"

static void put(const char *root, const char *name, const char *text) {
    short_text path = path_within(root, name);
    make_folders_of(path.text);
    FILE *file = fopen(path.text, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void the_tightest_group_above_the_process_counts(void **state) {
    const char *root = *state;
    assert_true(bt_host_free_bytes(root) == UNKNOWN_BYTES);
    put(root, "proc/meminfo", "MemFree: 1 kB\nMemAvailable:    9000 kB\n");
    put(root, "proc/self/cgroup", "0::/outer/inner\n");
    put(root, "sys/fs/cgroup/outer/inner/memory.max", "max\n");
    assert_int_equal(bt_host_free_bytes(root), 9000 * 1024);
    put(root, "sys/fs/cgroup/outer/memory.max", "5000\n");
    put(root, "sys/fs/cgroup/outer/memory.current", "3000\n");
    put(root, "sys/fs/cgroup/outer/memory.stat", "anon 2500\ninactive_file 400\nactive_file 100\n");
    assert_int_equal(bt_host_free_bytes(root), 2500);
}

static void a_container_of_version_1_has_its_limit_at_the_top(void **state) {
    const char *root = *state;
    put(root, "proc/self/cgroup", "5:cpu:/docker/abc\n4:memory:/docker/abc\n");
    put(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_true(bt_host_free_bytes(root) == UNKNOWN_BYTES);
    put(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    put(root, "sys/fs/cgroup/memory/memory.usage_in_bytes", "6000\n");
    assert_int_equal(bt_host_free_bytes(root), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(the_tightest_group_above_the_process_counts),
        CACHE_TEST(a_container_of_version_1_has_its_limit_at_the_top),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
