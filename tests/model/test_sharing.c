/* A batch that several devices share gives the step of one. */
#include <stdio.h>

#include "core/device/device_group.h"
#include "support/learner.h"
#include "support/machine.h"

/* Each epoch has two batches that three devices cannot share evenly, and a last one of 1. */
enum { ROWS = 23, BATCH = 11, STEPS = 20, SEEDS = 5 };

static berth_fit_options usual_options(void) {
    berth_fit_options options = berth_fit_defaults();
    options.epochs = options.max_steps = STEPS;
    options.batch_size = BATCH;
    return options;
}

static berth_model *fitted(berth_model *model, berth_dataset *data, berth_fit_options options) {
    EXPECT_OK(berth_model_context(model), berth_model_fit(model, data, &options));
    return model;
}

static void expect_alike(berth_model *model, berth_model *expected, double tolerance) {
    EXPECT_NEAR(weights_apart(model, expected), 0, tolerance);
    EXPECT_NEAR(scores_apart(model, expected), 0, tolerance);
    berth_model_destroy(model);
    berth_model_destroy(expected);
}

/* The reference stands in for a backend that is not built. `turn` picks the owner of the weights.
 */
static short_text every_backend(uint64_t turn) {
    const char *names[3] = {"cpu", "reference"};
    size_t count = 0;
    for (; test_backends[count] != NULL; count++) {
        names[count] = test_backends[count];
    }
    count = count < 2 ? 2 : count;
    short_text name = {""};
    for (size_t i = 0; i < count; i++) {
        size_t which = (i + turn) % count;
        bt_text_append(name.text, sizeof name.text, "%s%s@%zu", i > 0 ? "+" : "", names[which],
                       5 - which);
    }
    return name;
}

static void all_backends_together_train_as_one_does(void **state) {
    berth_context *context = *state;
    samples table = make_lessons(context, ROWS);
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        for (int is_cnn = 0; is_cnn < 2; is_cnn++) {
            berth_model *shared =
                fitted(make_smooth_model(context, every_backend(seed).text, is_cnn, seed),
                       table.dataset, usual_options());
            const berth_history *history = berth_model_history(shared);
            int64_t sum = 0;
            for (size_t i = 0; i < history->device_count; i++) {
                EXPECT_BETWEEN(history->shares[i], 2, BATCH - 2);
                sum += history->shares[i];
            }
            assert_int_equal(sum, BATCH);
            berth_model *alone = fitted(make_smooth_model(context, "cpu", is_cnn, seed),
                                        table.dataset, usual_options());
            print_message("%s, seed %d: %.1e\n", is_cnn ? "CNN" : "MLP", (int)seed,
                          weights_apart(shared, alone));
            expect_alike(shared, alone, 1e-4);
        }
    }
    free_samples(&table);
}

/* Three simulated GPUs that compute, and whose queues the host really has to wait for. */
static int set_up_machine(void **state) {
    sim_machine parts = {&sim_cpu, {sim_discrete, sim_external, sim_integrated}, 3, true};
    *state = machine_start(parts, NULL);
    return 0;
}

static int tear_down_machine(void **state) {
    machine_stop(*state);
    return 0;
}

#define MACHINE_TEST(function) \
    cmocka_unit_test_setup_teardown(function, set_up_machine, tear_down_machine)

static const char *const trio = "sim:1@2+cpu@3+sim:0@4";

static berth_model *make_clipped(berth_context *context, const char *device_name) {
    berth_config *optimizer = berth_set_number(berth_adam(0.01), "global_clipnorm", 0.5);
    return make_learner(context, device_name, false, optimizer);
}

static void micro_batches_and_validation_are_shared_alike(void **state) {
    berth_context *context = ((test_machine *)*state)->context;
    samples table = make_lessons(context, ROWS + 4);
    for (int64_t part = 0; part <= 6; part += 2) {
        berth_fit_options options = usual_options();
        options.validation = table.dataset;
        berth_model *alone = fitted(make_clipped(context, "cpu"), table.dataset, options);
        options.micro_batch_size = part;
        expect_alike(fitted(make_clipped(context, trio), table.dataset, options), alone, 1e-5);
    }
    free_samples(&table);
}

static berth_status supply(void *user, const berth_batch_request *request) {
    const samples *table = user;
    for (int64_t i = 0; i < request->count; i++) {
        int64_t row = request->samples[i];
        memcpy((float *)request->inputs[0] + i * LEARNER_INPUTS,
               (const float *)table->x.data + row * LEARNER_INPUTS, LEARNER_INPUTS * sizeof(float));
        memcpy((float *)request->targets[0] + i * LEARNER_OUTPUTS,
               (const float *)table->y.data + row * LEARNER_OUTPUTS,
               LEARNER_OUTPUTS * sizeof(float));
    }
    return BERTH_OK;
}

static void streaming_tracing_and_searching_for_nan_change_no_bit(void **state) {
    berth_context *context = ((test_machine *)*state)->context;
    samples table = make_lessons(context, ROWS);
    berth_samples layout = {sizeof layout, 1, &table.x, 1, &table.y};
    berth_dataset *streamed = NULL;
    EXPECT_OK(context, berth_dataset_create_from_callback(context, NULL, &layout, supply, &table,
                                                          &streamed));
    for (int way = 0; way < 3; way++) {
        berth_fit_options options = usual_options();
        berth_model *plain =
            fitted(make_smooth_model(context, trio, true, 1), table.dataset, options);
        options.find_nan = way == 1;
        EXPECT_OK(context, berth_context_set_tracing(context, way == 2));
        expect_alike(fitted(make_smooth_model(context, trio, true, 1),
                            way == 0 ? streamed : table.dataset, options),
                     plain, 0);
    }
    berth_dataset_destroy(streamed);
    free_samples(&table);
}

static void a_nan_is_traced_to_the_device_that_has_its_sample(void **state) {
    berth_context *context = ((test_machine *)*state)->context;
    samples table = make_lessons(context, ROWS);
    ((float *)table.x.data)[(size_t)(BATCH - 1) * LEARNER_INPUTS] = NAN;
    berth_fit_options options = usual_options();
    options.shuffle = false;
    options.find_nan = true;
    berth_model *model = fitted(make_smooth_model(context, trio, false, 1), table.dataset, options);
    EXPECT_TEXT(berth_model_history(model)->stop_reason, "in step 1, input/x on sim:0");
    berth_model_destroy(model);
    free_samples(&table);
}

static void single_batches_are_shared_with_their_sample_weights(void **state) {
    berth_context *context = ((test_machine *)*state)->context;
    samples table = make_lessons(context, BATCH);
    const float weights[BATCH] = {9, 0, 1, 2, 0.5F, 1, 0, 0, 3, 1, 7};
    berth_samples batch = {sizeof batch,
                           1,
                           &table.x,
                           1,
                           &table.y,
                           1,
                           &(berth_array){weights, BERTH_FLOAT32, BERTH_SHAPE(BATCH)}};
    berth_model *models[] = {make_clipped(context, trio), make_clipped(context, "cpu")};
    const berth_scores *scores[2];
    for (size_t i = 0; i < 2; i++) {
        berth_model_compile(
            models[i], berth_sgd(0.1),
            berth_set_text(berth_mean_squared_error(), "reduction", "mean_with_sample_weight"),
            NULL);
        for (int repeat = 0; repeat < 3; repeat++) {
            EXPECT_OK(context, berth_model_train_on_samples(models[i], &batch, &scores[i]));
        }
    }
    EXPECT_NEAR(scores[0]->values[0] / scores[1]->values[0], 1, 1e-5);
    EXPECT_NEAR(weights_apart(models[0], models[1]), 0, 1e-5);
    assert_int_equal(find_transfer(context, "dense/kernel", "sim:1", "sim:0").count, 3);
    berth_model_destroy(models[0]);
    berth_model_destroy(models[1]);
    free_samples(&table);
}

/* The shares are {0, 2} and {10, 20, 30, 40}: means of 1 and 25, and variances of 1 and 125. */
static void moving_statistics_are_each_devices_own_averaged_by_share(void **state) {
    berth_context *context = ((test_machine *)*state)->context;
    const berth_array x = {(const float[]){0, 2, 10, 20, 30, 40}, BERTH_FLOAT32, BERTH_SHAPE(6, 1)};
    const double variances[] = {(2 * 1 + 4 * 125) / 6.0, 3004 / 6.0 - 17 * 17};
    for (int synchronized = 0; synchronized < 2; synchronized++) {
        berth_model *model = berth_sequential(context, BERTH_SHAPE(1));
        berth_config *layer = berth_set_number(berth_batch_normalization(), "momentum", 0.5);
        berth_model_add(model, berth_set_flag(layer, "synchronized", synchronized));
        berth_model_compile(model, berth_sgd(0), berth_mean_squared_error(), NULL);
        berth_model_set_device(model, "sim:0@1+sim:1@2");
        EXPECT_OK(context, berth_model_train_on_batch(model, &x, &x, NULL));
        const double expected[] = {17 / 2.0, (1 + variances[synchronized]) / 2};
        for (size_t i = 0; i < 2; i++) {
            berth_variable *statistic = NULL;
            float value = 0;
            EXPECT_OK(context, berth_model_weight(model, 2 + i, &statistic));
            EXPECT_OK(context, berth_variable_read(statistic, &value, sizeof value));
            EXPECT_NEAR(value, expected[i], 1e-4);
        }
        berth_model_destroy(model);
    }
}

/* The second call reads the moving statistics that the first has moved, in the same step. */
static berth_model *make_normalized_twice(berth_context *context, const char *device_name) {
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, "x", BERTH_SHAPE(LEARNER_INPUTS));
    berth_config *config = berth_set_number(berth_batch_normalization(), "momentum", 0.5);
    berth_layer *norm = berth_model_new_layer(model, berth_set_flag(config, "synchronized", true));
    x = berth_layer_apply(norm, &x, 1, BERTH_CALL_TRAINING);
    x = berth_layer_apply(norm, &x, 1, BERTH_CALL_INFERENCE);
    berth_config *dense = berth_dense(LEARNER_OUTPUTS, BERTH_LINEAR);
    x = berth_model_apply(model, berth_set_config(dense, "kernel_regularizer", berth_l1_l2(0, 0.1)),
                          x);
    berth_model_set_outputs(model, &x, 1);
    berth_model_compile(model, berth_sgd(0.01), berth_mean_squared_error(), NULL);
    berth_model_set_device(model, device_name);
    return model;
}

static void every_share_sees_an_update_that_is_made_within_the_step(void **state) {
    berth_context *context = ((test_machine *)*state)->context;
    samples table = make_lessons(context, 2 * (int64_t)BATCH);
    expect_alike(fitted(make_normalized_twice(context, trio), table.dataset, usual_options()),
                 fitted(make_normalized_twice(context, "cpu"), table.dataset, usual_options()),
                 1e-4);
    free_samples(&table);
}

static void a_resumed_fit_takes_the_same_shares_and_so_gives_the_same_bits(void **state) {
    test_machine *machine = *state;
    berth_context *context = machine->context;
    samples table = make_lessons(context, ROWS);
    berth_fit_options options = usual_options();
    berth_model *whole = fitted(make_smooth_model(context, trio, true, 1), table.dataset, options);
    options.max_steps = 7;
    berth_model *broken = fitted(make_smooth_model(context, trio, true, 1), table.dataset, options);
    assert_string_equal(berth_model_bookmark(broken)->device, trio);
    berth_model_set_device(broken, "sim:1+cpu+sim:0");
    options = usual_options();
    options.resume = true;
    expect_alike(fitted(broken, table.dataset, options), whole, 0);
    assert_null(strstr(machine->log, "bit for bit"));
    free_samples(&table);
}

static void the_others_carry_on_whichever_device_is_lost_and_whenever(void **state) {
    (void)state;
    for (int trial = 0; trial < 2 * 12; trial++) {
        sim_machine parts = {&sim_cpu, {sim_discrete, sim_external}, 2, .computes = true};
        parts.gpus[trial % 2].fail_after = 1 + trial;
        test_machine *machine = machine_start(parts, NULL);
        berth_context *context = machine->context;
        samples table = make_lessons(context, ROWS);
        berth_model *model =
            fitted(make_smooth_model(context, trio, true, 1), table.dataset, usual_options());
        const berth_history *history = berth_model_history(model);
        assert_int_equal(history->recovery_count, 1);
        EXPECT_TEXT(history->recoveries[0], trial % 2 == 0 ? "on sim:1+cpu," : "on cpu+sim:0,");
        assert_int_equal(history->shares[0] + history->shares[1], BATCH);
        expect_alike(
            model,
            fitted(make_smooth_model(context, "cpu", true, 1), table.dataset, usual_options()),
            1e-4);
        free_samples(&table);
        machine_stop(machine);
    }
}

static void mistakes_in_naming_several_devices_are_named(void **state) {
    berth_context *context = ((test_machine *)*state)->context;
    static const char *const cases[][2] = {
        {"cpu+", "each + must stand between"},     {"cpu+auto", "each + must stand between"},
        {"sim:0+sim:0", "sim:0 is named twice"},   {"cpu@1+sim:0", "every device a share"},
        {"cpu@0+sim:0@1", "whole number above 0"}, {"cpu@1+sim:0@.5", "whole number above 0"},
    };
    berth_model *model = make_smooth_model(context, "cpu", false, 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_FAILURE(context, berth_model_set_device(model, cases[i][0]), BERTH_ERROR_ARGUMENT,
                       cases[i][1]);
    }
    EXPECT_FAILURE(context, berth_model_set_device(model, "cpu+sim:7"), BERTH_ERROR_NO_DEVICE,
                   "\"sim:7\" is not available");
    EXPECT_FAILURE(context, berth_model_pin(model, "dense", trio), BERTH_ERROR_ARGUMENT,
                   "but a layer runs on one");
    berth_model_pin(model, "dense", "cpu");
    berth_model_set_device(model, trio);
    samples table = make_lessons(context, ROWS);
    EXPECT_FAILURE(context, berth_model_fit(model, table.dataset, NULL), BERTH_ERROR_UNSUPPORTED,
                   "cannot be pinned while a batch is shared");
    free_samples(&table);
    berth_model_destroy(model);
}

static void every_sample_goes_to_one_share_and_none_is_too_small(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < 5000; trial++) {
        double shares[MAX_REPLICAS];
        for (size_t i = 0; i < MAX_REPLICAS; i++) {
            shares[i] = 1 + random_bits(&random) % (trial % 2 == 0 ? 3 : 1000);
        }
        division whole = {shares, 1 + random_bits(&random) % MAX_REPLICAS,
                          1 + random_bits(&random) % 40, 1 + random_bits(&random) % 2};
        assert_int_equal(bt_samples_before(whole, whole.count), whole.total);
        for (size_t i = 0; i < whole.count; i++) {
            int64_t count = samples_of(whole, i);
            assert_true(count >= whole.least || count == whole.total ||
                        (count == 0 && whole.total < whole.least * (int64_t)whole.count));
        }
    }
    division exact = {(const double[]){365, 2, 145}, 3, 512, 2};
    assert_true(samples_of(exact, 0) == 365 && samples_of(exact, 1) == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sample_goes_to_one_share_and_none_is_too_small),
        MACHINE_TEST(micro_batches_and_validation_are_shared_alike),
        MACHINE_TEST(streaming_tracing_and_searching_for_nan_change_no_bit),
        MACHINE_TEST(a_nan_is_traced_to_the_device_that_has_its_sample),
        MACHINE_TEST(single_batches_are_shared_with_their_sample_weights),
        MACHINE_TEST(moving_statistics_are_each_devices_own_averaged_by_share),
        MACHINE_TEST(every_share_sees_an_update_that_is_made_within_the_step),
        MACHINE_TEST(a_resumed_fit_takes_the_same_shares_and_so_gives_the_same_bits),
        cmocka_unit_test(the_others_carry_on_whichever_device_is_lost_and_whenever),
        MACHINE_TEST(mistakes_in_naming_several_devices_are_named),
        CONTEXT_TEST(all_backends_together_train_as_one_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
