/* Masks, wrapped layers, operations and open sizes in files. */
#include "io/files.h"

static const char path[] = "model.keras";

static berth_model *make_model(berth_context *context) {
    berth_model *model = berth_functional(context);
    berth_value *x = berth_model_input(model, "x", BERTH_SHAPE(BERTH_OPEN_SIZE, 3));
    berth_config *cut = berth_set_list(berth_split(1, 2), "indices_or_sections", (double[]){1}, 1);
    x = berth_value_call(berth_model_apply(model, cut, x))->outputs[1];
    const berth_array pair = {(const int32_t[]){1, -2}, BERTH_INT32, BERTH_SHAPE(1, 2)};
    x = berth_model_apply(model, berth_operation("subtract", berth_operand(&pair), NULL), x);
    berth_layer *twice =
        berth_model_new_layer(model, berth_operation("multiply", NULL, berth_scalar(2.5)));
    x = berth_layer_apply(twice, &x, 1, BERTH_CALL_AS_MODEL);
    x = berth_layer_apply(twice, &x, 1, BERTH_CALL_AS_MODEL);
    x = berth_model_apply(model, berth_time_distributed(berth_dense(2, BERTH_TANH)), x);
    x = berth_model_apply(model, berth_masking(-1), x);
    berth_model_set_outputs(model, &x, 1);
    EXPECT_OK(context, berth_model_set_trainable(model, false));
    EXPECT_OK(context, berth_model_save(model, path));
    return model;
}

static void they_come_back_as_they_were_saved(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    berth_model *models[2] = {make_model(context)};
    EXPECT_OK(context, berth_model_load(context, path, NULL, &models[1]));
    EXPECT_OK(context, berth_model_check_alike(models[0], models[1]));
    const berth_array x = {(const float[]){0, 1.1F, -2.1F}, BERTH_FLOAT32, BERTH_SHAPE(1, 1, 3)};
    float outputs[2][2];
    for (size_t i = 0; i < 2; i++) {
        berth_model_set_device(models[i], "cpu");
        EXPECT_OK(context, berth_model_predict(models[i], &x, 1, outputs[i], sizeof outputs[i]));
        berth_model_destroy(models[i]);
    }
    EXPECT_CLOSE(outputs[1], outputs[0], 2, 0);
}

static void a_mixed_model_runs_in_float32_and_says_so(void **state) {
    workspace *self = *state;
    berth_model *plain = make_model(self->context);
    edit(path, "config.json", "\"float32\"",
         "\"float16\""); /* The input's, as in a nested model. */
    edit(path, "config.json", "\"trainable\": false, \"dtype\": \"float32\"",
         "\"trainable\": false, \"dtype\": \"mixed_float16\"");
    berth_model *mixed = NULL;
    EXPECT_OK(self->context, berth_model_load(self->context, path, NULL, &mixed));
    EXPECT_OK(self->context, berth_model_check_alike(mixed, plain));
    assert_string_equal(self->warnings, "model.keras: the model computes in float16, but Berth "
                                        "runs it, and saves it, in float32\n");
    berth_model_destroy(plain);
    berth_model_destroy(mixed);
}

static void forms_that_berth_lacks_are_refused(void **state) {
    berth_context *context = ((workspace *)*state)->context;
    static const struct {
        const char *entry;
        const char *old;
        const char *replacement;
        const char *complaint;
    } changes[] = {
        {"config.json", "2.5", "3.5", "its calls have different constants"},
        {"config.json", "[[1, -2]]", "[[1], -2]", "neither a tensor nor numbers"},
        {"config.json", "\"Dense\"", "\"Lambda\"", "layer: Lambda: Berth never runs code"},
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        berth_model_destroy(make_model(context));
        edit(path, changes[i].entry, changes[i].old, changes[i].replacement);
        EXPECT_FAILURE(context, try_load(context, path), BERTH_ERROR_UNSUPPORTED,
                       changes[i].complaint);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FILE_TEST(they_come_back_as_they_were_saved),
        FILE_TEST(a_mixed_model_runs_in_float32_and_says_so),
        FILE_TEST(forms_that_berth_lacks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
