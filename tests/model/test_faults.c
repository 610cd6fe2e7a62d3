/* Failures of memory and of devices come back as errors. Leaks show when this runs under ASan. */
#include "support/samples.h"
#include "support/support.h"

static berth_model *make_branches(berth_context *context) {
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, NULL, BERTH_SHAPE(4, 4, 1));
    berth_value *sides[] = {x, berth_model_apply(model, berth_time_distributed(berth_prelu()), x)};
    x = berth_model_merge(model, berth_add(), sides, 2);
    const berth_array column = {(const float[]){1, 2, 3, 4}, BERTH_FLOAT32, BERTH_SHAPE(4, 1)};
    x = berth_model_apply(model, berth_operation("add", berth_operand(&column), NULL), x);
    berth_model_set_outputs(model, &x, 1);
    return model;
}

static berth_model *make_model(berth_context *context, const char *device_name) {
    berth_model *model = berth_sequential(context, BERTH_SHAPE(4, 4, 1));
    berth_model *inner = make_branches(context);
    berth_model_add(model, berth_nested(inner));
    berth_model_destroy(inner);
    berth_model_add(model, berth_set_text(berth_conv2d(2, 3, BERTH_RELU), "name", "first"));
    berth_model_add(model, berth_batch_normalization());
    berth_model_add(model, berth_flatten());
    berth_model_add(model, berth_dropout(0.1));
    berth_model_add(model, berth_dense(2, BERTH_LINEAR));
    berth_model_compile(
        model, berth_set_config(berth_adagrad(1), "learning_rate", berth_cosine_decay(1e-3, 9)),
        berth_mean_squared_error(), berth_root_mean_squared_error());
    berth_model_add_metric(model, 0, berth_auc());
    berth_model_set_device(model, device_name);
    return model;
}

/* The AUC needs targets from 0 to 1. */
static samples make_shares(berth_context *context, int64_t rows) {
    samples table = make_table(context, rows, 16, 2);
    float *targets = (float *)table.y.data;
    for (int64_t i = 0; i < 2 * rows; i++) {
        targets[i] = 1 / (1 + expf(-targets[i]));
    }
    return table;
}

static berth_status use_everything(berth_context *context, const samples *table,
                                   const char *device_name) {
    berth_model *model = make_model(context, device_name);
    if (strchr(device_name, '+') == NULL) {
        berth_model_pin(model, "dense", "reference");
    }
    berth_model_add_early_stopping(model, NULL);
    berth_dataset *data = NULL;
    berth_ledger *book = NULL;
    const berth_summary *summary = NULL;
    float outputs[6 * 2];
    berth_fit_options options = berth_fit_defaults();
    options.batch_size = 4;
    options.validation_split = 0.3;
    berth_status status =
        model == NULL ? BERTH_ERROR_MEMORY : berth_model_summary(model, 2, &summary);
    status = status != BERTH_OK ? status
                                : berth_dataset_create(context, NULL, &table->x, &table->y, &data);
    status = status != BERTH_OK ? status : berth_model_fit(model, data, &options);
    status = status != BERTH_OK ? status
                                : berth_model_predict(model, &table->x, 3, outputs, sizeof outputs);
    status = status != BERTH_OK ? status : berth_ledger_create(context, &book);
    berth_model *part = NULL;
    status = status != BERTH_OK ? status
                                : berth_model_extract(model, &(const char *){"first"}, 1, &part);
    berth_model_destroy(part);
    berth_ledger_destroy(book);
    berth_dataset_destroy(data);
    berth_model_destroy(model);
    return status;
}

/* A fit on several devices goes on without its spare copy of the weights, and says so. */
static void note_warning(void *user, berth_log_level level, const char *message) {
    *(bool *)user |= level == BERTH_LOG_WARNING && strstr(message, "keeps no copy") != NULL;
}

static void fail_each_allocation(berth_context *owner, const char *device_name) {
    samples table = make_shares(owner, 6);
    berth_status status = BERTH_ERROR_MEMORY;
    /* Threads add no allocation of Berth's, and waking them for tiny ops takes most of the time. */
    berth_context_options options = berth_context_defaults();
    options.threads = 1;
    options.deterministic = true;
    bool went_without = false;
    options.log = note_warning;
    options.log_user = &went_without;
    int64_t failing = 0;
    while (status != BERTH_OK || went_without) {
        went_without = false;
        allocation_count = 0;
        failing = next_failure(failing);
        failing_allocation = failing;
        berth_context *context = NULL;
        status = berth_context_create(&options, &context);
        status = status != BERTH_OK ? status : use_everything(context, &table, device_name);
        failing_allocation = 0;
        EXPECT(status ==
                   (allocation_count >= failing && !went_without ? BERTH_ERROR_MEMORY : BERTH_OK),
               "failing allocation %d gave \"%s\": %s", (int)failing, berth_status_name(status),
               berth_error_message(context));
        berth_context_destroy(context);
    }
    assert_true(failing > 500);
    free_samples(&table);
}

static void each_allocation_in_turn_can_fail(void **state) {
    fail_each_allocation(*state, "cpu");
    fail_each_allocation(*state, "cpu+reference");
}

static berth_status lose_device(void *handle, void *recorded, int repeats, bool timed,
                                ticket number, bt_error *error) {
    (void)handle;
    (void)recorded;
    (void)repeats;
    (void)timed;
    (void)number;
    return FAIL(error, BERTH_ERROR_DEVICE, "the device was lost");
}

static void a_lost_device_stays_lost_and_the_others_go_on(void **state) {
    berth_context *context = *state;
    samples table = make_shares(context, 6);
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_model *model = make_model(context, *name);
        EXPECT_OK(context, berth_model_train_on_batch(model, &table.x, &table.y, NULL));
        assignment found;
        EXPECT_OK(context, bt_select_named(context, *name, &found));
        const backend *real = found.device->backend;
        backend faulty = *real;
        faulty.submit = lose_device;
        found.device->backend = &faulty;
        EXPECT_FAILURE(context, berth_model_fit(model, table.dataset, NULL), BERTH_ERROR_DEVICE,
                       "was lost");
        found.device->backend = real;
        EXPECT_FAILURE(context, berth_model_fit(model, table.dataset, NULL), BERTH_ERROR_DEVICE,
                       found.device->info.id);
        berth_model_destroy(model);
        EXPECT_OK(context, use_everything(context, &table, "reference"));
    }
    free_samples(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(each_allocation_in_turn_can_fail),
        CONTEXT_TEST(a_lost_device_stays_lost_and_the_others_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
