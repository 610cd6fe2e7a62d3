/* The GPU backends keep what they compile, use it again, and get by whatever has become of it. */
#include <stdio.h>
#include <sys/stat.h>

#include "support/folder.h"

/* Computes one op, and so one kernel, in a new context. */
static void run_once(const char *folder, const char *backend_name) {
    berth_context_options options = berth_context_defaults();
    options.cache_folder = folder;
    berth_context *context = NULL;
    assert_int_equal(berth_context_create(&options, &context), BERTH_OK);
    berth_graph *graph = make_graph(context);
    const float given[] = {-1, 2, 3};
    const float expected[] = {0, 2, 3};
    float result[3];
    compute(graph, berth_op_relu(graph, constant(graph, BERTH_SHAPE(3), given)), backend_name,
            result);
    EXPECT_CLOSE(result, expected, 3, 0);
    berth_graph_destroy(graph);
    berth_context_destroy(context);
}

/* An entry is written by renaming a new file over it. */
static bool run_rewrites(const char *folder, const char *backend_name, const char *path) {
    struct stat before;
    struct stat after;
    assert_int_equal(stat(path, &before), 0);
    run_once(folder, backend_name);
    assert_int_equal(stat(path, &after), 0);
    return before.st_ino != after.st_ino;
}

static void a_kernel_is_cached_once_and_replaced_if_it_is_unusable(void **state) {
    const char *folder = *state;
    for (size_t b = 1; test_backends[b] != NULL; b++) {
        run_once(folder, test_backends[b]);
        file_listing kept = list_subfolder(folder, "kernels");
        assert_int_equal(kept.count, 1);
        const char *path = kept.paths[0].text;
        assert_false(run_rewrites(folder, test_backends[b], path));

        flip_bit(path, 20, 0);
        assert_true(run_rewrites(folder, test_backends[b], path));

        /* As when a driver has changed, and its version has not. */
        static const char foreign[] = "whole by its checksum, but made by some other compiler";
        uint64_t key = strtoull(strrchr(path, '/') + 1, NULL, 16);
        assert_true(bt_shelf_store((cache_shelf){folder, "kernels", 1 << 20}, key, foreign,
                                   sizeof foreign));
        assert_true(run_rewrites(folder, test_backends[b], path));
        assert_false(run_rewrites(folder, test_backends[b], path));

        run_once(path_within(path, "below a file").text, test_backends[b]);
        assert_int_equal(remove(path), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(a_kernel_is_cached_once_and_replaced_if_it_is_unusable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
