/* Builds, trains and saves a model that no file described. test_round_trip.py has its twin.
 *
 *   built DEVICE FOLDER   fits the data in built.json, and writes untrained.keras, trained.keras
 *                         and the predictions, as `compare` does
 */
#include <stdio.h>

#include "keras/case_run.h"

static berth_model *build_block(berth_context *context) {
    berth_config *config = berth_set_text(berth_config_from_class("Sequential"), "name", "block");
    berth_model *block = berth_model_from_config(context, config);
    berth_config *conv = berth_set_text(berth_conv2d(4, 3, BERTH_LINEAR), "padding", "same");
    berth_set_number(conv, "strides", 2);
    berth_set_flag(conv, "use_bias", false);
    berth_set_text(conv, "kernel_initializer", "he_normal");
    berth_model_add(block, berth_input(BERTH_SHAPE(6, 5, 2)));
    berth_model_add(block, conv);
    berth_model_add(block, berth_set_number(berth_batch_normalization(), "momentum", 0.9));
    berth_model_add(block, berth_activation(BERTH_SILU));
    berth_model_add(block, berth_global_average_pooling2d());
    return block;
}

static berth_model *build_model(berth_context *context) {
    berth_config *config = berth_set_text(berth_config_from_class("Functional"), "name", "built");
    berth_model *model = berth_model_from_config(context, config);
    berth_model *block = build_block(context);
    berth_value *image = berth_model_input(model, "image", BERTH_SHAPE(6, 5, 2));
    berth_value *ids = berth_model_input(model, "ids", BERTH_SHAPE(3));
    berth_value *features = berth_model_apply(model, berth_nested(block), image);
    berth_model_destroy(block);
    berth_value *words = berth_model_apply(model, berth_embedding(24, 4), ids);
    words = berth_model_apply(model, berth_global_max_pooling1d(), words);

    berth_config *dense = berth_dense(4, BERTH_TANH);
    berth_set_config(dense, "kernel_regularizer", berth_l1_l2(0.01, 0.02));
    berth_layer *shared = berth_model_new_layer(model, dense);
    features = berth_layer_apply(shared, &features, 1, BERTH_CALL_AS_MODEL);
    words = berth_layer_apply(shared, &words, 1, BERTH_CALL_AS_MODEL);
    berth_value *parts[] = {features, words};
    berth_value *joined = berth_model_merge(model, berth_concatenate(-1), parts, 2);

    berth_config *kind = berth_set_text(berth_dense(3, BERTH_SOFTMAX), "name", "kind");
    berth_config *amount = berth_set_text(berth_dense(2, BERTH_LINEAR), "name", "amount");
    berth_value *outputs[] = {berth_model_apply(model, kind, joined),
                              berth_model_apply(model, amount, joined)};
    berth_model_set_outputs(model, outputs, 2);

    berth_config *optimizer = berth_adamw(0, 0.1);
    berth_set_config(optimizer, "learning_rate", berth_cosine_decay(0.02, 20));
    berth_model_set_optimizer(model, optimizer);
    berth_model_set_loss(model, 0, berth_sparse_categorical_crossentropy(), 1);
    berth_model_set_loss(model, 1, berth_huber(0.5), 0.3);
    berth_model_add_metric(model, 0, berth_accuracy());
    berth_model_add_metric(model, 1, berth_root_mean_squared_error());
    return model;
}

static void trains_and_saves(void **state) {
    char *const *argv = *state;
    const char *folder = argv[2];
    berth_context *context = NULL;
    EXPECT_OK(NULL, berth_context_create(NULL, &context));
    case_file file = {.model = build_model(context)};
    read_record(&file, case_path(folder, "built", ".json").text);
    EXPECT_OK(context, berth_model_set_device(file.model, argv[1]));
    EXPECT_OK(context, berth_model_save(file.model, case_path(folder, "untrained", ".keras").text));
    fit_case(&file);
    save_case(&file, folder, "trained");
    close_case(&file);
    berth_context_destroy(context);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: built DEVICE FOLDER\n");
        return 2;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(trains_and_saves, argv)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
