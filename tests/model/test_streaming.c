/* Data that a callback supplies, or that does not fit on the device, trains as resident data does.
 */
#include "support/learner.h"
#include "support/machine.h"

enum { ROWS = 53, BATCH = 8 };

typedef struct {
    berth_context *context;
    const samples *table;
    int64_t asked[2]; /* Samples, outside training and in it. */
    int64_t fails_at; /* The count of training samples at which it fails, or 0. */
} supplier;

static berth_status supply(void *user, const berth_batch_request *request) {
    supplier *self = user;
    const berth_array *arrays[] = {&self->table->x, &self->table->y};
    void *places[] = {request->inputs[0], request->targets[0]};
    for (size_t a = 0; a < COUNT_OF(arrays); a++) {
        size_t bytes = (size_t)arrays[a]->shape.dims[1] * sizeof(float);
        for (int64_t i = 0; i < request->count; i++) {
            memcpy((char *)places[a] + (size_t)i * bytes,
                   (const char *)arrays[a]->data + (size_t)request->samples[i] * bytes, bytes);
        }
    }
    self->asked[request->training] += request->count;
    return self->fails_at > 0 && self->asked[1] >= self->fails_at
               ? berth_context_fail(self->context, BERTH_ERROR_DATA, "the disk is gone")
               : BERTH_OK;
}

static berth_dataset *supplied(supplier *self) {
    berth_array x = {NULL, BERTH_FLOAT32, self->table->x.shape};
    berth_array y = {NULL, BERTH_FLOAT32, self->table->y.shape};
    berth_dataset *data = NULL;
    EXPECT_OK(self->context,
              berth_dataset_create_from_callback(
                  self->context, NULL, &(berth_samples){sizeof(berth_samples), 1, &x, 1, &y},
                  supply, self, &data));
    return data;
}

static berth_model *train(berth_context *context, const char *device_name, berth_dataset *data,
                          int64_t batch_size, int64_t micro_batch_size) {
    berth_model *model = make_learner(context, device_name, true, berth_adam(0.01));
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 3;
    options.batch_size = batch_size;
    options.micro_batch_size = micro_batch_size;
    options.validation_split = 0.2;
    EXPECT_OK(context, berth_model_fit(model, data, &options));
    return model;
}

static void a_callback_gives_the_bits_that_arrays_do(void **state) {
    berth_context *context = *state;
    samples table = make_lessons(context, ROWS);
    for (const char *const *name = test_backends; *name != NULL; name++) {
        for (int64_t part = 0; part <= 3; part += 3) {
            supplier source = {context, &table};
            berth_dataset *data = supplied(&source);
            berth_model *resident = train(context, *name, table.dataset, BATCH, part);
            berth_model *streamed = train(context, *name, data, BATCH, part);
            EXPECT(weights_apart(streamed, resident) == 0 && scores_apart(streamed, resident) == 0,
                   "%s differs", *name);
            assert_true(berth_model_history(streamed)->streamed &&
                        !berth_model_history(resident)->streamed);
            assert_int_equal(source.asked[1], 3 * 42);
            assert_int_equal(source.asked[0], 3 * 11);
            berth_model_destroy(resident);
            berth_model_destroy(streamed);
            berth_dataset_destroy(data);
        }
    }
    free_samples(&table);
}

static void arrays_that_pass_the_memory_limit_are_streamed_to_the_same_bits(void **state) {
    enum { MANY_ROWS = 60000, LIMIT = 6 << 20 };
    samples table = make_lessons(*state, MANY_ROWS);
    for (const char *const *name = test_backends + 1; *name != NULL; name++) {
        berth_context_options options = berth_context_defaults();
        options.memory_limit = LIMIT;
        berth_context *tight = NULL;
        berth_dataset *data = NULL;
        assert_int_equal(berth_context_create(&options, &tight), BERTH_OK);
        EXPECT_OK(tight, berth_dataset_create(tight, NULL, &table.x, &table.y, &data));
        berth_model *resident = train(*state, *name, table.dataset, 1001, 0);
        berth_model *streamed = train(tight, *name, data, 1001, 0);
        assert_true(berth_model_history(streamed)->streamed);
        assert_int_equal(berth_model_history(streamed)->micro_batch_size, 1001);
        EXPECT(weights_apart(streamed, resident) == 0 && scores_apart(streamed, resident) == 0,
               "%s differs", *name);
        berth_ledger *book = NULL;
        EXPECT_OK(tight, berth_ledger_create(tight, &book));
        EXPECT_BETWEEN(book->peak_memory_bytes, 1, LIMIT);
        assert_int_equal(find_transfer(tight, "x", "host", *name).bytes,
                         INT64_C(3) * 48000 * LEARNER_INPUTS * 4);
        berth_ledger_destroy(book);
        berth_model_destroy(resident);
        berth_model_destroy(streamed);
        berth_dataset_destroy(data);
        berth_context_destroy(tight);
    }
    free_samples(&table);
}

static void a_failing_callback_ends_the_fit_with_its_message(void **state) {
    berth_context *context = *state;
    samples table = make_lessons(context, ROWS);
    supplier source = {context, &table, .fails_at = 40};
    berth_dataset *data = supplied(&source);
    berth_model *model = make_learner(context, "cpu", false, berth_sgd(0.1));
    EXPECT_FAILURE(context, berth_model_fit(model, data, NULL), BERTH_ERROR_DATA,
                   "the disk is gone");
    assert_null(berth_model_bookmark(model));
    source.fails_at = 0;
    EXPECT_OK(context, berth_model_fit(model, data, NULL));
    berth_model_destroy(model);
    berth_dataset_destroy(data);
    free_samples(&table);
}

static berth_status supply_bad_class(void *user, const berth_batch_request *request) {
    (void)user;
    for (int64_t i = 0; i < request->count; i++) {
        ((float *)request->inputs[0])[i] = 1;
        ((int32_t *)request->targets[0])[i] = request->samples[i] == 40 ? 7 : 0;
    }
    return BERTH_OK;
}

static void class_numbers_from_a_callback_are_checked_as_they_come(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
    berth_model_add(model, berth_dense(2, BERTH_SOFTMAX));
    berth_model_compile(model, berth_sgd(0.1), berth_sparse_categorical_crossentropy(), NULL);
    berth_array x = {NULL, BERTH_FLOAT32, BERTH_SHAPE(ROWS, 1)};
    berth_array y = {NULL, BERTH_INT32, BERTH_SHAPE(ROWS)};
    berth_dataset *data = NULL;
    EXPECT_OK(context, berth_dataset_create_from_callback(
                           context, NULL, &(berth_samples){sizeof(berth_samples), 1, &x, 1, &y},
                           supply_bad_class, NULL, &data));
    const berth_scores *scores = NULL;
    EXPECT_FAILURE(context, berth_model_evaluate(model, data, BATCH, &scores), BERTH_ERROR_DATA,
                   "from the callback: sample 40 of y has the label 7");
    berth_model_destroy(model);
    berth_dataset_destroy(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_callback_gives_the_bits_that_arrays_do),
        CONTEXT_TEST(arrays_that_pass_the_memory_limit_are_streamed_to_the_same_bits),
        CONTEXT_TEST(a_failing_callback_ends_the_fit_with_its_message),
        CONTEXT_TEST(class_numbers_from_a_callback_are_checked_as_they_come),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
