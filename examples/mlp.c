/* Trains a small MLP on a folder of MNIST-style files, such as Fashion-MNIST. */
#include <stdio.h>

#include "berth/berth.h"
#include "berth/io.h"

int main(int argc, char **argv) {
    berth_context *context = NULL;
    if (argc != 2 || berth_context_create(NULL, &context) != BERTH_OK) {
        fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
        return 2;
    }

    /* These calls need no checks: fit reports the first mistake among them. */
    berth_model *model = berth_sequential(context, BERTH_SHAPE(28, 28, 1));
    berth_model_add(model, berth_flatten());
    berth_model_add(model, berth_dense(128, BERTH_RELU));
    berth_model_add(model, berth_dense(10, BERTH_SOFTMAX));
    berth_model_set_input_scale(model, 0, 1.0 / 255);
    berth_model_compile(model, berth_adam(1e-3), berth_sparse_categorical_crossentropy(),
                        berth_accuracy());

    berth_fit_options options = berth_fit_defaults();
    options.epochs = 5;
    options.batch_size = 128;

    berth_data_files *files = NULL;
    berth_dataset *train = NULL;
    berth_dataset *test = NULL;
    const berth_scores *scores = NULL;
    bool done =
        berth_data_files_load(context, argv[1], NULL, &files) == BERTH_OK &&
        berth_dataset_create(context, NULL, files->x, files->y, &train) == BERTH_OK &&
        berth_dataset_create(context, "test_", files->test_x, files->test_y, &test) == BERTH_OK &&
        berth_model_fit(model, train, &options) == BERTH_OK &&
        berth_model_evaluate(model, test, 128, &scores) == BERTH_OK;
    if (done) {
        printf("test accuracy %.4f on %s\n", scores->values[1],
               berth_model_history(model)->devices[0]);
    } else {
        fprintf(stderr, "%s\n", berth_error_message(context));
    }

    berth_dataset_destroy(test);
    berth_dataset_destroy(train);
    berth_data_files_destroy(files);
    berth_model_destroy(model);
    berth_context_destroy(context);
    return done ? 0 : 1;
}
