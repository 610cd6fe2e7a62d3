/* Cuts the head off a Keras file's model, freezes the rest, and trains a new head on it. */
#include <berth/berth.h>
#include <berth/io.h>
#include <stdio.h>

static berth_status fine_tune(berth_model *model, berth_model *base, berth_dataset *training,
                              berth_dataset *test) {
    berth_model_set_trainable(base, false);
    berth_model_add(model, berth_nested(base));
    berth_model_add(model, berth_flatten());
    berth_model_add(model, berth_dense(10, BERTH_SOFTMAX));
    berth_model_compile(model, berth_adam(3e-3), berth_sparse_categorical_crossentropy(),
                        berth_accuracy());

    berth_fit_options options = berth_fit_defaults();
    options.max_steps = 300;
    const berth_summary *summary = NULL;
    const berth_scores *scores = NULL;
    berth_status status = berth_model_summary(model, options.batch_size, &summary);
    status = status ? status : berth_model_fit(model, training, &options);
    status = status ? status : berth_model_evaluate(model, test, 256, &scores);
    if (status == BERTH_OK) {
        printf("%s\ntest accuracy %.4f\n", summary->text, berth_scores_value(scores, "accuracy"));
    }
    return status;
}

int main(int argc, char **argv) {
    if (argc != 5) {
        fprintf(stderr, "usage: %s MODEL.keras LAST_LAYER_TO_KEEP FOLDER OUT.keras\n", argv[0]);
        return 2;
    }
    berth_context *context = NULL;
    berth_model *whole = NULL;
    berth_model *base = NULL;
    berth_dataset *training = NULL;
    berth_dataset *test = NULL;
    bool failed = berth_context_create(NULL, &context) ||
                  berth_model_load(context, argv[1], NULL, &whole) ||
                  berth_model_extract(whole, (const char *[]){argv[2]}, 1, &base) ||
                  berth_dataset_load(context, argv[3], NULL, &training, &test);
    berth_model *model =
        failed ? NULL : berth_sequential(context, berth_model_input_shape(base, 0));
    failed = failed || fine_tune(model, base, training, test) || berth_model_save(model, argv[4]);
    if (failed) {
        fprintf(stderr, "%s\n", berth_error_message(context));
    }
    berth_dataset_destroy(training);
    berth_dataset_destroy(test);
    berth_model_destroy(model);
    berth_model_destroy(base);
    berth_model_destroy(whole);
    berth_context_destroy(context);
    return failed;
}
