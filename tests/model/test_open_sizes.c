/* A model with open sizes takes data of any, and gives what one built for that size would. */
#include "model/trainer/trainer.h"
#include "support/support.h"

enum { OPEN = BERTH_OPEN_SIZE, ROWS = 4, CHANNELS = 2, CLASSES = 3, MOST_STEPS = 40 };

#define EXPECT_SHAPE(actual, ...) \
    do { \
        berth_shape found = (actual); \
        EXPECT(bt_shape_equal(&found, &BERTH_SHAPE(__VA_ARGS__)), "%s is %s", #actual, \
               bt_shape_text(&found).text); \
    } while (0)

static float values[ROWS * MOST_STEPS * CHANNELS];
static int32_t labels[ROWS * MOST_STEPS];

static berth_array sequences(int64_t steps) {
    return (berth_array){values, BERTH_FLOAT32, BERTH_SHAPE(ROWS, steps, CHANNELS)};
}

/* The tagger loses two steps. */
static berth_array tags(int64_t steps) {
    return (berth_array){labels, BERTH_INT32, BERTH_SHAPE(ROWS, steps - 2)};
}

static berth_model *make_tagger(berth_context *context, berth_config *input) {
    berth_model *model = berth_model_from_config(context, berth_config_from_class("Sequential"));
    berth_model_add(model, input);
    berth_model_add(model, berth_conv1d(4, 3, BERTH_TANH));
    berth_model_add(model, berth_dense(CLASSES, BERTH_SOFTMAX));
    berth_model_set_device(model, "cpu");
    EXPECT_OK(context, berth_model_compile(model, berth_config_from_class("sgd"),
                                           berth_sparse_categorical_crossentropy(), NULL));
    return model;
}

static berth_model *make_open_tagger(berth_context *context) {
    return make_tagger(context, berth_input(BERTH_SHAPE(OPEN, CHANNELS)));
}

static berth_status predict(berth_model *model, int64_t steps, float *outputs) {
    berth_array x = sequences(steps);
    berth_shape sample;
    TRY(berth_model_output_shape_for(model, &x, 1, 0, &sample));
    return berth_model_predict(model, &x, ROWS, outputs,
                               ROWS * (size_t)berth_shape_count(sample) * sizeof *outputs);
}

/* Trains in each way, and gives the last loss and then the predictions. */
static void exercise(berth_model *model, int64_t steps, float *results) {
    berth_context *context = berth_model_context(model);
    berth_array x = sequences(steps);
    berth_array y = tags(steps);
    berth_dataset *data = NULL;
    const berth_scores *scores = NULL;
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 3;
    options.shuffle = false;
    EXPECT_OK(context, berth_dataset_create(context, NULL, &x, &y, &data));
    EXPECT_OK(context, berth_model_train_on_batch(model, &x, &y, NULL));
    EXPECT_OK(context, berth_model_fit(model, data, &options));
    EXPECT_OK(context, berth_model_evaluate(model, data, ROWS, &scores));
    results[0] = (float)scores->values[0];
    EXPECT_OK(context, predict(model, steps, results + 1));
    berth_dataset_destroy(data);
}

static void each_size_gives_what_a_model_of_that_size_does(void **state) {
    berth_context *context = *state;
    berth_config *usual = berth_set_number(berth_input(BERTH_SHAPE(6, CHANNELS)), "open_axes", 1);
    berth_model *models[] = {make_open_tagger(context), make_tagger(context, usual)};
    static const int64_t lengths[] = {5, 9, 3, 5};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        berth_model *fixed = make_tagger(context, berth_input(BERTH_SHAPE(lengths[i], CHANNELS)));
        for (size_t w = 0; w < berth_model_weight_count(fixed); w++) {
            berth_variable *from = NULL;
            berth_variable *to = NULL;
            float weight[32];
            EXPECT_OK(context, berth_model_weight(models[0], w, &from));
            EXPECT_OK(context, berth_model_weight(fixed, w, &to));
            size_t bytes = (size_t)type_bytes(&from->type);
            EXPECT_OK(context, berth_variable_read(from, weight, bytes));
            EXPECT_OK(context, berth_variable_write(to, weight, bytes));
        }
        float expected[1 + ROWS * MOST_STEPS * CLASSES] = {0};
        exercise(fixed, lengths[i], expected);
        for (size_t m = 0; m < COUNT_OF(models); m++) {
            float actual[COUNT_OF(expected)] = {0};
            exercise(models[m], lengths[i], actual);
            EXPECT_CLOSE(actual, expected, COUNT_OF(expected), 0);
        }
        berth_model_destroy(fixed);
    }
    EXPECT_SHAPE(berth_model_output_shape(models[0], 0), OPEN, CLASSES);
    EXPECT_SHAPE(berth_model_output_shape(models[1], 0), 4, CLASSES);
    EXPECT_OK(context, berth_model_check_alike(models[0], models[1]));
    berth_model_destroy(models[0]);
    berth_model_destroy(models[1]);
}

static void shapes_show_what_stays_open(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, NULL, BERTH_SHAPE(OPEN, OPEN, 3));
    berth_value *wide = berth_model_apply(model, berth_conv2d(2048, 3, BERTH_RELU), x);
    berth_value *parts[] = {x, berth_model_apply(model, berth_max_pooling2d(2), wide)};
    berth_value *joined = berth_model_merge(model, berth_concatenate(-1), parts, 2);
    berth_value *outputs[] = {berth_model_apply(model, berth_reshape(BERTH_SHAPE(-1, 3)), x),
                              berth_model_apply(model, berth_global_average_pooling2d(), joined)};
    EXPECT_OK(context, berth_model_set_outputs(model, outputs, 2));
    EXPECT_SHAPE(berth_value_shape(joined), OPEN, OPEN, 2051);
    EXPECT_SHAPE(berth_value_shape(outputs[0]), OPEN, 3);
    EXPECT_SHAPE(berth_value_shape(outputs[1]), 2051);
    const berth_summary *summary = NULL;
    EXPECT_OK(context, berth_model_summary(model, 1, &summary));
    EXPECT_TEXT(summary->text, "None x None x 2048");
    assert_true(summary->flops == 0 && summary->parameters == (int64_t)28 * 2048);
    berth_model_destroy(model);
}

static void a_weight_cannot_depend_on_an_open_size(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(OPEN, CHANNELS));
    berth_model_add(model, berth_flatten());
    EXPECT_FAILURE(context, berth_model_add(model, berth_dense(1, BERTH_LINEAR)),
                   BERTH_ERROR_ARGUMENT, "dense: its weights or its options would depend on an");
    berth_model_destroy(model);
}

static void sizes_that_do_not_suit_are_refused(void **state) {
    berth_context *context = *state;
    berth_model *model = make_open_tagger(context);
    const berth_explanation *explanation = NULL;
    EXPECT_FAILURE(context, berth_model_explain(model, NULL, &explanation), BERTH_ERROR_ARGUMENT,
                   "has had no data");
    float outputs[ROWS * MOST_STEPS * CLASSES];
    EXPECT_FAILURE(context, predict(model, 2, outputs), BERTH_ERROR_DATA,
                   "cannot take the sizes of x: conv1d");
    berth_array x = {values, BERTH_FLOAT32, BERTH_SHAPE(ROWS, 5, 3)};
    berth_array y = tags(6);
    EXPECT_FAILURE(context, berth_model_train_on_batch(model, &x, &y, NULL), BERTH_ERROR_DATA,
                   "the model takes None x 2");
    x = sequences(5);
    EXPECT_FAILURE(context, berth_model_train_on_batch(model, &x, &y, NULL), BERTH_ERROR_DATA,
                   "for an output of shape 3x3");
    const berth_summary *summary = NULL;
    EXPECT_OK(context, berth_model_summary(model, 1, &summary));
    EXPECT_TEXT(summary->text, "the sizes of the latest data, such as 5x2");
    berth_model_destroy(model);
}

static bool is_kept(berth_model *model, int64_t steps) {
    const program_cache *cache = &trainer_of(model)->programs;
    bool found = false;
    for (size_t i = 0; i < cache->count; i++) {
        found |= cache->entries[i].key.columns[0].shape.dims[1] == steps;
    }
    return found;
}

static void the_least_recently_used_programs_are_dropped(void **state) {
    berth_context *context = *state;
    berth_model *model = make_open_tagger(context);
    float outputs[ROWS * MOST_STEPS * CLASSES];
    enum { FIRST = 3 };
    for (int64_t steps = FIRST; steps < FIRST + MOST_CACHED; steps++) {
        EXPECT_OK(context, predict(model, steps, outputs));
    }
    EXPECT_OK(context, predict(model, FIRST, outputs));
    assert_true(is_kept(model, FIRST + 1));
    EXPECT_OK(context, predict(model, MOST_STEPS, outputs));
    assert_true(is_kept(model, FIRST) && !is_kept(model, FIRST + 1) && is_kept(model, FIRST + 2));
    berth_model_destroy(model);
}

static void count_destroyed(void *count) {
    ++*(int *)count;
}

static void few_large_programs_are_kept(void **state) {
    (void)state;
    program_cache cache = {0};
    int destroyed = 0;
    for (int64_t size = 1; size <= LEAST_CACHED + 3; size++) {
        program_key key = {STEP_PREDICT, 1, test_memory(1, sizeof(tensor_type))};
        key.columns[0].shape = BERTH_SHAPE(size);
        bt_program_cache_add(&cache,
                             (cache_entry){key, &destroyed, count_destroyed, SPARE_CACHE_BYTES});
    }
    assert_true(cache.count == LEAST_CACHED + 1 && destroyed == 2);
    bt_program_cache_clear(&cache);
}

static void a_reshape_takes_an_open_size_whatever_it_must_divide_by(void **state) {
    const berth_shape targets[] = {BERTH_SHAPE(-1, 7), BERTH_SHAPE(11, 2)};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        berth_model *model = berth_model_from_config(*state, berth_config_from_class("Sequential"));
        berth_model_add(model, berth_input(BERTH_SHAPE(OPEN, CHANNELS)));
        EXPECT_OK(*state, berth_model_add(model, berth_reshape(targets[i])));
        EXPECT_SHAPE(berth_model_output_shape(model, 0), i == 0 ? OPEN : 11, i == 0 ? 7 : 2);
        berth_model_destroy(model);
    }
}

int main(void) {
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = random_between(&seed, -1, 1);
        labels[i / CHANNELS] = (int32_t)(random_bits(&seed) % CLASSES);
    }
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_reshape_takes_an_open_size_whatever_it_must_divide_by),
        CONTEXT_TEST(each_size_gives_what_a_model_of_that_size_does),
        CONTEXT_TEST(shapes_show_what_stays_open),
        CONTEXT_TEST(a_weight_cannot_depend_on_an_open_size),
        CONTEXT_TEST(sizes_that_do_not_suit_are_refused),
        CONTEXT_TEST(the_least_recently_used_programs_are_dropped),
        cmocka_unit_test(few_large_programs_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
