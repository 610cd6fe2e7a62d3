/* The work of building, planning and first training a model grows in step with its layers. */
#include "base/hash_table.h"
#include "support/samples.h"
#include "support/support.h"

/* The linker sends this program's comparisons of names here. */
static int64_t comparisons;

// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_strcmp(const char *a, const char *b);
int __real_strncmp(const char *a, const char *b, size_t length);
int __wrap_strcmp(const char *a, const char *b);
int __wrap_strncmp(const char *a, const char *b, size_t length);

int __wrap_strcmp(const char *a, const char *b) {
    comparisons++;
    return __real_strcmp(a, b);
}

int __wrap_strncmp(const char *a, const char *b, size_t length) {
    comparisons++;
    return __real_strncmp(a, b, length);
}
// NOLINTEND(bugprone-reserved-identifier)

static berth_model *make_model(berth_context *context, size_t layers, bool is_wide) {
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, "x", BERTH_SHAPE(2));
    berth_value **values = test_memory(layers, sizeof(berth_value *));
    for (size_t i = 0; i < layers; i++) {
        values[i] = berth_model_apply(model, berth_dense(2, BERTH_TANH),
                                      is_wide || i == 0 ? x : values[i - 1]);
    }
    berth_value *y =
        is_wide ? berth_model_merge(model, berth_add(), values, layers) : values[layers - 1];
    free(values);
    berth_model_set_outputs(model, &y, 1);
    berth_model_compile(model, berth_adam(1e-3), berth_mean_squared_error(), NULL);
    EXPECT_OK(context, berth_model_set_device(model, "cpu"));
    return model;
}

static int64_t count_comparisons(size_t layers, bool is_wide) {
    void *state = NULL;
    assert_int_equal(set_up_context(&state), 0);
    berth_context *context = state;
    samples table = make_table(context, 3, 2, 2);
    comparisons = 0;
    berth_model *model = make_model(context, layers, is_wide);
    const berth_summary *summary = NULL;
    EXPECT_OK(context, berth_model_summary(model, 2, &summary));
    EXPECT_OK(context, berth_model_fit(model, table.dataset, NULL));
    for (size_t i = 0; i < berth_model_weight_count(model); i++) {
        berth_variable *weight = NULL;
        float values[4];
        EXPECT_OK(context, berth_model_weight(model, i, &weight));
        EXPECT_OK(context,
                  berth_variable_read(weight, values, (i % 2 == 0 ? 4 : 2) * sizeof(float)));
    }
    int64_t counted = comparisons;
    berth_model_destroy(model);
    free_samples(&table);
    tear_down_context(&state);
    return counted;
}

static void eight_times_the_layers_take_eight_times_the_comparisons(void **state) {
    (void)state;
    for (int is_wide = 0; is_wide < 2; is_wide++) {
        EXPECT_BETWEEN(count_comparisons(400, is_wide), 1, 9 * count_comparisons(50, is_wide));
    }
}

static void a_search_takes_few_probes_even_for_aligned_addresses(void **state) {
    (void)state;
    enum { ITEMS = 1 << 14 };
    static char items[ITEMS][256];
    hash_table table = {0};
    for (size_t i = 0; i < ITEMS; i++) {
        assert_true(bt_table_add(&table, hash_address(HASH_START, items[i]), i));
    }
    size_t probes = 0;
    for (size_t i = 0; i < ITEMS; i++) {
        hash_search search = bt_table_search(&table, hash_address(HASH_START, items[i]));
        assert_true(bt_table_next(&search) && *search.place == i);
        assert_false(bt_table_next(&search));
        probes += search.probes;
    }
    EXPECT_BETWEEN(probes, ITEMS, 8 * ITEMS);
    bt_table_free(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_times_the_layers_take_eight_times_the_comparisons),
        cmocka_unit_test(a_search_takes_few_probes_even_for_aligned_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
