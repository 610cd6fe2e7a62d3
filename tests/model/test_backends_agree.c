/* The small built-in models on every backend: the same losses, the same bits twice, and little
 * traffic.
 */
#include "cli/common/workloads.h"
#include "support/samples.h"
#include "support/support.h"

/* An epoch is a full batch and a short one. Batches are small, because the devices are software. */
enum { BATCH = 16, ROWS = 27, EPOCHS = 10 };

typedef struct {
    float first_loss;
    float losses[EPOCHS];
    float last_weights[10];
} outcome_of_run;

static berth_model *make_model(berth_context *context, const workload *chosen,
                               const char *device_name) {
    berth_model *model = create_workload(context, chosen);
    berth_model_set_seed(model, 42);
    berth_model_set_input_scale(model, 0, chosen->classifies ? 1.0 / 255 : 1);
    EXPECT_OK(context, berth_model_set_device(model, device_name));
    return model;
}

static berth_status note_first_loss(void *user, berth_model *model,
                                    const berth_progress *progress) {
    (void)model;
    if (progress->epoch == 1 && progress->step == 1) {
        ((outcome_of_run *)user)->first_loss = (float)progress->scores->values[0];
    }
    return BERTH_OK;
}

/* Trains for 20 steps, and destroys the model. */
static outcome_of_run train(berth_context *context, berth_model *model, berth_dataset *data) {
    outcome_of_run result = {0};
    berth_fit_options options = berth_fit_defaults();
    options.epochs = EPOCHS;
    options.batch_size = BATCH;
    berth_callback callback = berth_callback_defaults();
    callback.on_progress = note_first_loss;
    callback.user = &result;
    berth_model_add_callback(model, &callback);
    EXPECT_OK(context, berth_model_fit(model, data, &options));
    const berth_history *history = berth_model_history(model);
    assert_int_equal(history->steps, 2 * EPOCHS);
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        result.losses[epoch] = (float)history->epochs[epoch]->values[0];
    }
    berth_variable *bias = NULL;
    float values[20];
    EXPECT_OK(context, berth_model_weight(model, berth_model_weight_count(model) - 1, &bias));
    EXPECT_OK(context,
              berth_variable_read(bias, values,
                                  (size_t)berth_variable_shape(bias).dims[0] * sizeof(float)));
    memcpy(result.last_weights, values, sizeof result.last_weights);
    berth_model_destroy(model);
    return result;
}

static void expect_same_losses(const outcome_of_run *actual, const outcome_of_run *expected) {
    EXPECT_CLOSE(&actual->first_loss, &expected->first_loss, 1, 1e-4);
    for (size_t epoch = 0; epoch < EPOCHS; epoch++) {
        EXPECT_CLOSE(&actual->losses[epoch], &expected->losses[epoch], 1, 1e-2);
    }
}

static void one_seed_gives_the_same_losses_everywhere_and_the_same_bits_twice(void **state) {
    berth_context *context = *state;
    const char *const small[] = {"mlp-small", "tabular", "cnn-small"};
    for (size_t i = 0; i < COUNT_OF(small); i++) {
        const workload *chosen = find_workload(small[i]);
        samples data =
            chosen->classifies ? make_images(context, ROWS) : make_table(context, ROWS, 120, 20);
        outcome_of_run expected =
            train(context, make_model(context, chosen, "reference"), data.dataset);
        assert_true(expected.losses[EPOCHS - 1] < 0.8 * expected.first_loss);
        for (const char *const *name = test_backends; *name != NULL; name++) {
            print_message("%s on %s\n", chosen->name, *name);
            outcome_of_run first = train(context, make_model(context, chosen, *name), data.dataset);
            outcome_of_run second =
                train(context, make_model(context, chosen, *name), data.dataset);
            expect_same_losses(&first, &expected);
            assert_memory_equal(&first, &second, sizeof first);
        }
        free_samples(&data);
    }
}

/* The pinned layer of mlp-small takes 128 floats a sample and gives 10, each with a gradient. */
static void expect_cut_traffic(berth_context *context, const char *home, const char *away) {
    const uint64_t sample_bytes = sizeof(float) * ROWS * EPOCHS;
    assert_int_equal(find_transfer(context, "dense/relu", home, away).bytes, 128 * sample_bytes);
    assert_int_equal(find_transfer(context, "dense_1/matmul", away, home).bytes, 10 * sample_bytes);
    assert_int_equal(find_transfer(context, "loss/cross_entropy_gradient", home, away).bytes,
                     10 * sample_bytes);
    assert_int_equal(find_transfer(context, "dense_1/matmul_gradient", away, home).bytes,
                     128 * sample_bytes);
    assert_int_equal(find_transfer(context, "optimizer/rates", home, away).bytes,
                     sizeof(float) * 3 * 2 * EPOCHS);

    berth_ledger *book = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &book));
    size_t between_devices = 0;
    for (size_t i = 0; i < book->transfer_count; i++) {
        between_devices += strcmp(book->transfers[i]->from, "host") != 0 &&
                           strcmp(book->transfers[i]->to, "host") != 0;
    }
    assert_int_equal(between_devices, 5);
    for (size_t i = 0; i < book->op_count; i++) {
        bool pinned = strcmp(book->ops[i]->layer, "dense_1") == 0;
        assert_memory_equal(book->ops[i]->device, pinned ? away : home, strlen("cpu"));
        assert_string_equal(book->ops[i]->reason,
                            pinned ? "its layer is pinned" : "asked for by name");
    }
    berth_ledger_destroy(book);
}

static void a_pinned_layer_keeps_the_loss_and_moves_what_its_shapes_predict(void **state) {
    berth_context *context = *state;
    const workload *mlp = find_workload("mlp-small");
    samples data = make_images(context, ROWS);
    outcome_of_run expected = train(context, make_model(context, mlp, "cpu"), data.dataset);
    for (const char *const *home = test_backends; *home != NULL; home++) {
        for (const char *const *other = test_backends; *other != NULL; other++) {
            const char *away = other == home ? "reference" : *other;
            EXPECT_OK(context, berth_context_reset_ledger(context));
            berth_model *model = make_model(context, mlp, *home);
            EXPECT_OK(context, berth_model_pin(model, "dense_1", away));
            outcome_of_run cut = train(context, model, data.dataset);
            EXPECT_CLOSE(cut.losses, expected.losses, EPOCHS, 1e-4);
            expect_cut_traffic(context, *home, away);
        }
    }
    free_samples(&data);
}

static void fit_steps(berth_context *context, berth_model *model, berth_dataset *data,
                      int64_t steps) {
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 2;
    options.max_steps = steps;
    EXPECT_OK(context, berth_model_fit(model, data, &options));
}

static void a_gpu_step_needs_nothing_from_the_host(void **state) {
    enum { STEPS = 60, IMAGES = 2 * STEPS };
    berth_context *context = *state;
    samples data = make_images(context, IMAGES);
    for (const char *const *name = test_backends; *name != NULL; name++) {
        EXPECT_OK(context, berth_context_reset_ledger(context));
        berth_model *model = make_model(context, find_workload("mlp-small"), *name);
        /* A second fit has its own variables apart from the weights, and compiles for that. */
        fit_steps(context, model, data.dataset, 1);
        fit_steps(context, model, data.dataset, 1);

        /* Setting a fit up allocates. If its steps do not, a longer one allocates no more. */
        int64_t start = allocation_count;
        fit_steps(context, model, data.dataset, 2);
        int64_t for_short_fit = allocation_count - start;
        fit_steps(context, model, data.dataset, STEPS);
        assert_true(for_short_fit > 0);
        assert_int_equal(allocation_count - start, 2 * for_short_fit);

        const berth_history *history = berth_model_history(model);
        assert_true(history->transfer_bytes_per_step < 1);
        assert_true(history->host_waits_per_step <= 0.1);
        assert_true(name == test_backends || history->host_waits_per_step > 0);
        berth_transfer_record upload = find_transfer(context, "x", "host", *name);
        assert_int_equal(upload.bytes, name == test_backends ? 0 : IMAGES * 28 * 28);
        berth_ledger *book = NULL;
        EXPECT_OK(context, berth_ledger_create(context, &book));
        for (size_t i = 0; i < book->op_count; i++) {
            assert_memory_equal(book->ops[i]->device, *name, strlen(*name));
        }
        berth_ledger_destroy(book);
        berth_model_destroy(model);
    }
    free_samples(&data);
}

/* At this batch a step's light ops are several groups of one dispatch, which a driver runs at once.
 * A race between them shows in about one step of fifty. */
static void many_full_batches_give_the_same_bits_twice(void **state) {
    berth_context *context = *state;
    const workload *chosen = find_workload("mlp-small");
    samples data = make_images(context, chosen->batch_size);
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_model *model = berth_sequential(context, BERTH_SHAPE(28, 28, 1));
        berth_model_add(model, berth_global_average_pooling2d());
        berth_model_add(model, berth_dense(10, BERTH_SOFTMAX));
        berth_model_compile(model, berth_sgd(0), berth_sparse_categorical_crossentropy(),
                            berth_accuracy());
        berth_model_set_device(model, *name);
        berth_fit_options options = berth_fit_defaults();
        options.batch_size = chosen->batch_size;
        options.epochs = 400;
        options.shuffle = false;
        EXPECT_OK(context, berth_model_fit(model, data.dataset, &options));
        const berth_history *history = berth_model_history(model);
        for (size_t i = 1; i < history->epoch_count; i++) {
            EXPECT_NEAR(history->epochs[i]->values[0], history->epochs[0]->values[0], 0);
        }
        berth_model_destroy(model);
    }
    free_samples(&data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(one_seed_gives_the_same_losses_everywhere_and_the_same_bits_twice),
        CONTEXT_TEST(a_pinned_layer_keeps_the_loss_and_moves_what_its_shapes_predict),
        CONTEXT_TEST(many_full_batches_give_the_same_bits_twice),
        CONTEXT_TEST(a_gpu_step_needs_nothing_from_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
