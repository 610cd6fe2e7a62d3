/* Trains an MLP to compute XOR. */
#include <berth/berth.h>
#include <stdio.h>

int main(void) {
    const berth_array x = {(float[]){0, 0, 0, 1, 1, 0, 1, 1}, BERTH_FLOAT32, BERTH_SHAPE(4, 2)};
    const berth_array y = {(float[]){0, 1, 1, 0}, BERTH_FLOAT32, BERTH_SHAPE(4)};
    berth_context *context = NULL;
    berth_context_create(NULL, &context);

    berth_model *model = berth_sequential(context, BERTH_SHAPE(2));
    berth_model_add(model, berth_dense(16, BERTH_RELU));
    berth_model_add(model, berth_dense(1, BERTH_SIGMOID));
    berth_model_compile(model, berth_adam(0.01), berth_binary_crossentropy(), berth_accuracy());

    berth_fit_options options = berth_fit_defaults();
    options.epochs = 200;
    berth_dataset *data = NULL;
    const berth_scores *scores = NULL;
    if (berth_dataset_create(context, NULL, &x, &y, &data) ||
        berth_model_fit(model, data, &options) || berth_model_evaluate(model, data, 4, &scores)) {
        fprintf(stderr, "%s\n", berth_error_message(context)); /* Also for a mistake above. */
    } else {
        printf("accuracy %.2f\n", berth_scores_value(scores, "accuracy"));
    }
    berth_dataset_destroy(data);
    berth_model_destroy(model);
    berth_context_destroy(context);
    return scores == NULL;
}
