/* Builds mlp and cnn for a data set, from ordinary Keras layers. */
#include "cli/model/sized.h"

#include <string.h>

#include "base/numbers.h"
#include "base/paths.h"

/* These did well on the tables and pictures that docs/performance.md lists. */
enum { HIDDEN_UNITS = 128, FIRST_FILTERS = 32, MOST_FILTERS = 128, LAST_SIDE = 7 };
static const double dense_dropout = 0.1;
static const double picture_dropout = 0.4;
static const double picture_shift = 0.05;

sized_kind find_sized(const char *name) {
    char config[PATH_BYTES];
    if (kind_of_path(name) == PATH_FILE || bt_path_find_file(name, "config.json", config)) {
        return NOT_SIZED;
    }
    return strcmp(name, "mlp") == 0 ? SIZED_MLP
                                    : (strcmp(name, "cnn") == 0 ? SIZED_CNN : NOT_SIZED);
}

static berth_config *normalization(const statistics *found) {
    berth_config *layer = berth_set_list(berth_normalization(), "mean", found->means, found->count);
    return berth_set_list(layer, "variance", found->variances, found->count);
}

static berth_config *as_output(berth_config *layer) {
    return berth_set_text(layer, "name", "output");
}

static void add_convolutions(berth_model *model, berth_shape image) {
    berth_model_add(model, berth_set_text(berth_random_translation(picture_shift, picture_shift),
                                          "fill_mode", "nearest"));
    int64_t filters = FIRST_FILTERS;
    int64_t side = max_of(image.dims[0], image.dims[1]);
    do {
        berth_model_add(model,
                        berth_set_text(berth_conv2d(filters, 3, BERTH_RELU), "padding", "same"));
        berth_model_add(model, berth_set_text(berth_max_pooling2d(2), "padding", "same"));
        filters = min_of(2 * filters, MOST_FILTERS);
        side = divide_up(side, 2);
    } while (side > LAST_SIDE);
}

berth_model *build_sized(berth_context *context, sized_kind kind, const data_outline *data) {
    berth_model *model = berth_sequential(context, data->input);
    berth_model_add(model, data->inputs.count > 0 ? normalization(&data->inputs)
                                                  : berth_rescaling(1 / 255.0, 0));
    if (kind == SIZED_CNN) {
        add_convolutions(model, data->input);
    }
    if (data->input.rank > 1) {
        berth_model_add(model, berth_flatten());
    }
    for (int layer = kind == SIZED_CNN ? 1 : 0; layer < 2; layer++) {
        berth_model_add(model, berth_dense(HIDDEN_UNITS, BERTH_RELU));
        if (data->task != TASK_REGRESSION) { /* Its noise would blur a number. */
            berth_model_add(model,
                            berth_dropout(kind == SIZED_CNN ? picture_dropout : dense_dropout));
        }
    }
    if (data->task != TASK_REGRESSION) {
        berth_model_add(model, as_output(berth_dense(data->outputs, data->task == TASK_YES_OR_NO
                                                                        ? BERTH_SIGMOID
                                                                        : BERTH_SOFTMAX)));
        return model;
    }
    berth_model_add(model, berth_dense(data->outputs, BERTH_LINEAR));
    berth_config *rescaling = berth_set_flag(normalization(&data->targets), "invert", true);
    berth_model_add(model, data->outputs == 1 ? as_output(rescaling) : rescaling);
    if (data->outputs > 1) { /* Keras weighs a loss along any axis but the last. */
        berth_model_add(model, as_output(berth_reshape(BERTH_SHAPE(data->outputs, 1))));
    }
    return model;
}

berth_config *sized_loss(const data_outline *data) {
    static berth_config *(*const losses[])(void) = {[TASK_REGRESSION] = berth_mean_squared_error,
                                                    [TASK_CLASS_NUMBERS] =
                                                        berth_sparse_categorical_crossentropy,
                                                    [TASK_ONE_HOT] = berth_categorical_crossentropy,
                                                    [TASK_YES_OR_NO] = berth_binary_crossentropy};
    return losses[data->task]();
}

double sized_loss_weight(const berth_config *loss, const data_outline *data) {
    double variance = 0;
    for (size_t i = 0; i < data->targets.count; i++) {
        variance += data->targets.variances[i] / (double)data->targets.count;
    }
    bool is_squared = berth_config_mistake(loss) == NULL &&
                      strcmp(berth_config_class(loss), "MeanSquaredError") == 0;
    return is_squared && variance > 0 ? (float)(1 / variance) : 1;
}

berth_status add_sized_metric(berth_model *model, const data_outline *data) {
    const char *name =
        data->task == TASK_REGRESSION
            ? "mae"
            : (data->task == TASK_YES_OR_NO && data->outputs > 1 ? "binary_accuracy" : "accuracy");
    return berth_model_add_metric(model, 0,
                                  berth_set_text(berth_config_from_class(name), "name", name));
}

berth_config *sized_optimizer(void) {
    return berth_adam(0.001);
}

/* Larger batches are faster, and cost nothing while an epoch still has hundreds of steps. */
int64_t sized_batch_size(sized_kind kind, const data_outline *data) {
    enum { LEAST_STEPS = 300 };
    int64_t size = 32;
    while (size < (kind == SIZED_CNN ? 128 : 1024) && 2 * size * LEAST_STEPS <= data->rows) {
        size *= 2;
    }
    return size;
}
